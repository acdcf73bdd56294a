#pragma once

#include <string_view>
#include <vector>

#include "ir/text/lexer.h"
#include "ir/text/operators.h"
#include "ir/text/syntax.h"

namespace shardproof::text::syntax {

// Reads tokens, and the phrases that lie within one statement. Throws InputError at a syntax error.
class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view source);

  const Token& token() const { return token_; }
  const Token& lookahead() const { return lookahead_; }
  bool at(std::string_view text) const { return token_.text == text; }
  bool at(TokenKind kind) const { return token_.kind == kind; }
  Token take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

  // Any word; `what` describes it in an error.
  Name word(std::string_view what);
  // A word that is not reserved.
  Name new_name(std::string_view what);
  // The same, but for `batch`, which is too common a name for an axis to forbid.
  Name axis_name();
  Node expression();
  // The token must be one.
  Node string();
  Type type();

  // Calls `item` for each entry between the brackets. A comma may follow the last.
  template <class Item>
  void list(std::string_view open, std::string_view close, Item&& item) {
    const Location opened = token_.location;
    expect(open);
    while (!at(close)) {
      require_no_end(open, opened);
      item();
      if (!accept(",") && !at(close)) fail_in_list(open, close, opened);
    }
    take();
  }

 private:
  Token read();
  void require_no_end(std::string_view open, Location opened) const;
  [[noreturn]] void fail_in_list(std::string_view open, std::string_view close,
                                 Location opened) const;

  Node infix(Precedence loosest, int depth);
  Node operation(Node left, const InfixOperator& infix_operator, int depth);
  Node prefixed(Precedence loosest, int depth);
  Node primary(int depth);
  Node named(int depth);
  Node bracketed(NodeKind kind, int depth);
  Node argument(int depth);
  bool type_clause(Type& type);

  Lexer lexer_;
  Token token_;
  Token lookahead_;
};

}  // namespace shardproof::text::syntax
