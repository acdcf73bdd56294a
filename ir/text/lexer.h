#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ir/diagnostic.h"

namespace shardproof::text {

enum class TokenKind : uint8_t {
  kName,
  kInteger,
  kDecimal,
  kString,  // with its quotes
  kSymbol,
  kComment,
  kNewline,
  kContinuation,  // a line break inside brackets, which ends no statement
  kInvalid,
  kEnd,
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  // Part of the source. Empty for a line break and for the end.
  std::string_view text;
  Location location;
};

bool is_reserved(std::string_view word);
bool is_name_character(char character);

// Why a kInvalid token is no token.
std::string describe_invalid(const Token& token);

// Yields tokens on demand, so that a file past a limit is refused before all of it is read.
class Lexer {
 public:
  // Throws InputError if `source`, which must outlive the tokens, is not text in UTF-8.
  explicit Lexer(std::string_view source);

  Token next();

 private:
  char at(size_t offset) const { return offset < source_.size() ? source_[offset] : '\0'; }
  TokenKind scan();
  TokenKind scan_number();
  TokenKind scan_string();
  TokenKind scan_symbol();
  TokenKind scan_line_break();
  bool continues_statement();

  std::string_view source_;
  size_t offset_ = 0;
  size_t line_start_ = 0;
  int line_ = 1;
  int open_brackets_ = 0;
  // Whether the open brackets have been looked into, and whether they ever close.
  enum class Closing : uint8_t { kUnknown, kCloses, kNever } closing_ = Closing::kUnknown;
  char last_character_ = '\0';
};

}  // namespace shardproof::text
