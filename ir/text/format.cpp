#include "ir/text/format.h"

#include <algorithm>
#include <vector>

#include "ir/text/lexer.h"
#include "ir/text/syntax.h"

namespace shardproof::text {
namespace {

constexpr size_t kBlockIndent = 2;
constexpr size_t kContinuationIndent = 4;
constexpr size_t kCommentGap = 2;
constexpr size_t kLastAlignedColumn = 60;

// What a token is to the spacing of the next one.
enum class Role : uint8_t {
  kStart,    // there is none in this statement yet
  kKeyword,  // or an operator with a space on both sides
  kOperand,  // ends a value, so that `(` after it calls and `-` subtracts
  kTight,    // takes no space after it
};

bool is_any_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

class Formatter {
 public:
  std::string format(std::string_view source) {
    Lexer lexer(source);
    for (Token token = lexer.next(); token.kind != TokenKind::kEnd; token = lexer.next()) {
      if (token.kind == TokenKind::kNewline) previous_role_ = Role::kStart;
      if (token.kind == TokenKind::kNewline || token.kind == TokenKind::kContinuation) {
        end_line();
      } else if (token.kind == TokenKind::kComment) {
        comment(token);
      } else {
        code(token);
      }
    }
    end_line();
    while (text_.ends_with("\n\n")) text_.pop_back();
    return std::move(text_);
  }

 private:
  struct Bracket {
    // Of the line that it opens on.
    size_t indent = 0;
    // Just past the bracket, which is where later lines align if code follows it on its own line.
    size_t column = 0;
    bool is_in_type = false;
    bool hangs = true;
  };

  void end_line() {
    if (!line_.empty() || !text_.empty()) text_.append(line_) += '\n';
    line_.clear();
  }

  void start_line(bool closes_bracket) {
    if (brackets_.empty()) {
      indent_ = kBlockIndent * blocks_;
    } else if (const Bracket& open = brackets_.back(); closes_bracket) {
      indent_ = open.indent;
    } else {
      const bool aligns = !open.hangs && open.column <= kLastAlignedColumn;
      indent_ = aligns ? open.column : open.indent + kContinuationIndent;
    }
    line_.assign(indent_, ' ');
  }

  // A comment after code keeps its column if it can, so that aligned comments stay aligned.
  void comment(const Token& token) {
    if (line_.empty()) {
      start_line(false);
    } else {
      line_.resize(std::max<size_t>(line_.size() + kCommentGap, token.location.column - 1), ' ');
    }
    line_ += token.text.substr(0, token.text.find_last_not_of(" \t\r") + 1);
  }

  void code(const Token& token) {
    const std::string_view text = token.text;
    const bool closes_bracket = is_any_of(text, {")", "]"});
    if (text == "}") --blocks_;
    if (!line_.empty() && is_any_of(previous_.text, {"(", "["})) brackets_.back().hangs = false;
    if (line_.empty()) {
      start_line(closes_bracket);
    } else if (has_space_before(text)) {
      line_ += ' ';
    }
    line_ += text;
    const Role role = role_of(token);
    if (text == "{") ++blocks_;
    if (text == "{" || (text == "def" && blocks_ == 0 && brackets_.empty() &&
                        (role == Role::kKeyword || previous_.text == "local")))
      in_def_signature_ = text == "def";
    if (closes_bracket) brackets_.pop_back();
    if (is_any_of(text, {"(", "["})) {
      const bool opens_type =
          text == "[" && previous_.kind == TokenKind::kName && previous_role_ == Role::kOperand;
      brackets_.push_back({indent_, line_.size(), opens_type || is_in_type()});
    }
    previous_ = token;
    previous_role_ = role;
  }

  bool is_in_type() const { return !brackets_.empty() && brackets_.back().is_in_type; }

  bool is_tight_operator(std::string_view text) const {
    return is_any_of(text, {"@", ".", ".."}) ||
           (text == "=" && !brackets_.empty() && !in_def_signature_) ||
           (text == "*" && is_in_type());
  }

  bool has_space_before(std::string_view text) const {
    // `1. ..` must not turn into `1` and `...`.
    if (previous_.kind == TokenKind::kDecimal && text.starts_with('.')) return true;
    if (previous_role_ == Role::kTight || is_tight_operator(text)) return false;
    if (is_any_of(text, {",", ":", ")", "]"})) return false;
    if (is_any_of(text, {"(", "["})) return previous_role_ != Role::kOperand;
    return text != "}" || previous_.text != "{";
  }

  Role role_of(const Token& token) const {
    const std::string_view text = token.text;
    if (token.kind == TokenKind::kName) return is_keyword(text) ? Role::kKeyword : Role::kOperand;
    if (token.kind != TokenKind::kSymbol || is_any_of(text, {")", "]"})) return Role::kOperand;
    const bool is_sign = text == "-" && previous_role_ != Role::kOperand;
    const bool is_tight = is_sign || is_any_of(text, {"(", "["}) || is_tight_operator(text);
    return is_tight ? Role::kTight : Role::kKeyword;
  }

  // The words of declarations are keywords only where no value could stand.
  bool is_keyword(std::string_view word) const {
    if (is_reserved(word)) return !is_any_of(word, {"rank", "inf"});
    if (blocks_ > 0 || !brackets_.empty()) return false;
    return previous_role_ == Role::kStart ||
           (previous_role_ == Role::kOperand && is_any_of(word, {"where", "ranks"}));
  }

  std::string text_;
  std::string line_;
  size_t indent_ = 0;
  size_t blocks_ = 0;
  bool in_def_signature_ = false;
  std::vector<Bracket> brackets_;
  Token previous_;
  Role previous_role_ = Role::kStart;
};

}  // namespace
}  // namespace shardproof::text

namespace shardproof {

std::string format_source(const SourceFile& source) {
  text::ErrorList errors;
  text::syntax::parse_file(source.text, errors);
  errors.throw_if_any();
  return text::Formatter().format(source.text);
}

}  // namespace shardproof
