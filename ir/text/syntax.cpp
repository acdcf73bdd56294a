// Statements and declarations, and how reading resumes after an error in one.
#include "ir/text/syntax.h"

#include <algorithm>

#include "ir/limits.h"
#include "ir/text/expression_parser.h"

namespace shardproof::text::syntax {
namespace {

const std::vector<std::string_view> kDeclarationWords{"param",  "mesh",   "size",  "assume",
                                                      "expect", "func",   "plan",  "def",
                                                      "train",  "import", "rules", "local"};

class FileParser : ExpressionParser {
 public:
  FileParser(std::string_view source, ErrorList& errors)
      : ExpressionParser(source), errors_(errors) {}

  File parse() {
    while (skip_blank_lines(), !at(TokenKind::kEnd)) {
      if (!errors_.attempt([&] { declaration(); })) skip_to_declaration();
    }
    drop_expectation();
    return std::move(file_);
  }

 private:
  bool at_line_end() const { return at(TokenKind::kNewline) || at(TokenKind::kEnd); }
  bool at_declaration() const {
    return std::ranges::find(kDeclarationWords, token().text) != kDeclarationWords.end();
  }
  // These words can name a value, but no statement has a second word right after one.
  bool at_function() const {
    return (at("plan") || at("func") || at("def") || at("train") || at("expect")) &&
           lookahead().kind == TokenKind::kName;
  }

  void skip_blank_lines() {
    while (at(TokenKind::kNewline)) take();
  }

  void skip_to_declaration() {
    if (at_function() && token().location.column == 1) return;
    do {
      while (!at_line_end()) take();
      skip_blank_lines();
    } while (!at(TokenKind::kEnd) &&
             (!at_declaration() || lookahead().text == "=" || lookahead().text == ":"));
  }

  void drop_expectation() {
    if (expectation_) {
      errors_.add(expectation_->location, "'expect' must stand right before a plan or func");
    }
    expectation_.reset();
  }

  void declaration() {
    const bool follows_broken_body = std::exchange(body_was_broken_, false);
    if (!at_declaration()) {
      // A brace that was missing above makes the rest of a body look like declarations.
      if (follows_broken_body) throw AlreadyReported();
      fail_unknown_declaration();
    }
    const Token keyword = take();
    if (keyword.text == "plan" || keyword.text == "func" || keyword.text == "train") {
      function(file_.functions, keyword.text);
    } else {
      drop_expectation();
      if (keyword.text == "def") function(file_.defs, keyword.text);
      if (keyword.text == "local") {
        expect("def");
        function(file_.defs, "def");
        file_.defs.back().is_local = true;
      }
      if (keyword.text == "import") imports();
      if (keyword.text == "mesh") mesh();
      if (keyword.text == "rules") rules();
      if (keyword.text == "param" || keyword.text == "size") integers(keyword.text == "size");
      if (keyword.text == "assume") assumption(keyword.location);
      if (keyword.text == "expect") expectation(keyword.location);
    }
    if (!at_line_end()) fail_expecting("the end of the line");
  }

  [[noreturn]] void fail_unknown_declaration() {
    file_.has_gaps = true;
    expectation_.reset();
    const std::string hint = did_you_mean(token().text, kDeclarationWords);
    if (!hint.empty()) fail(token().location, "{} starts nothing{}", quoted(token().text), hint);
    fail_expecting("import, param, mesh, size, rules, assume, expect, def, func, plan or train");
  }

  void imports() {
    const bool had_gaps = std::exchange(file_.has_gaps, true);
    do {
      if (at(TokenKind::kString)) {
        file_.imports.push_back(string());
      } else {
        const Name name = word("a library, such as nn, or a path in quotes");
        file_.imports.push_back({.text = name.text, .location = name.location});
      }
    } while (accept(","));
    file_.has_gaps = had_gaps || !at_line_end();
  }

  void integers(bool is_size) {
    const bool had_gaps = std::exchange(file_.has_gaps, true);
    do {
      const Name name = new_name(is_size ? "the name of a size" : "the name of a param");
      auto& integer = std::get<Integer>(file_.globals.emplace_back(Integer{is_size, name}));
      if (!accept("=")) fail_expecting(is_size ? "'=' and a default value" : "'=' and a value");
      integer.value = expression();
      integer.complete = true;
    } while (accept(",") && !at_line_end());
    file_.has_gaps = had_gaps || !at_line_end();
  }

  void mesh() {
    auto& mesh = std::get<Mesh>(file_.globals.emplace_back(Mesh{}));
    mesh.name = new_name("the name of a mesh");
    expect("=");
    list("[", "]", [&] {
      if (lookahead().text != "=") fail_expecting("an axis and its extent, such as 'x=2'");
      const Name name = axis_name();
      take();
      mesh.axes.push_back({name, expression()});
    });
    if (accept("ranks")) mesh.ranks = expression();
    mesh.complete = at_line_end();
  }

  void rules() {
    const bool had_gaps = std::exchange(file_.has_gaps, true);
    list("[", "]", [&] {
      if (lookahead().text != "=") fail_expecting("a name and its mesh axes, such as 'embed=x'");
      Rule& rule = file_.rules.emplace_back(Rule{axis_name()});
      take();
      const auto axis = [&] { rule.axes.push_back(axis_name()); };
      at("(") ? list("(", ")", axis) : axis();
    });
    file_.has_gaps = had_gaps || !at_line_end();
  }

  void assumption(Location location) {
    if (!file_.functions.empty()) {
      fail(location, "'assume' must come before every plan and func; 'where' narrows just one");
    }
    file_.assumptions.push_back(expression());
  }

  void expectation(Location location) {
    Expectation expected{location};
    expect("refuted");
    if (accept("(")) {
      expected.kind = word("a kind of fault");
      expect(")");
    }
    expectation_ = expected;
  }

  void function(std::vector<Function>& functions, std::string_view keyword) {
    Function& function =
        functions.emplace_back(Function{.expectation = std::exchange(expectation_, std::nullopt)});
    function.name = new_name(fmt::format("the name of a {}", keyword));
    if (keyword == "def") function.kind = FunctionKind::kDef;
    if (keyword == "train") function.kind = FunctionKind::kTrain;
    if (keyword == "plan")
      function.kind = at("implements") ? FunctionKind::kStepPlan : FunctionKind::kPlan;
    const size_t errors_before = errors_.count();
    function.complete = errors_.attempt([&] { signature(function); });
    while (!at("{") && !at_line_end()) take();
    if (!at("{")) throw AlreadyReported();
    function.body = block(0, function.kind == FunctionKind::kTrain ? &function : nullptr);
    function.end = last_brace_;
    if (!lacks_brace_ && at("gradient")) errors_.attempt([&] { gradient(function); });
    if (!lacks_brace_ && at("distributed")) errors_.attempt([&] { distributed(function); });
    body_was_broken_ = errors_.count() > errors_before;
    if (std::exchange(lacks_brace_, false)) throw AlreadyReported();
  }

  void gradient(Function& function) {
    Statement statement{.kind = StatementKind::kGradient, .location = take().location};
    list("(", ")", [&] { statement.more_names.push_back(new_name("the name of a gradient")); });
    statement.blocks.push_back(block(1));
    statement.end = token().location;
    if (function.kind != FunctionKind::kDef && function.kind != FunctionKind::kPlan) {
      fail(statement.location, "only a def or a plan with a signature can have a gradient block");
    }
    function.body.push_back(std::move(statement));
  }

  void distributed(Function& function) {
    Statement statement{.kind = StatementKind::kDistributed, .location = take().location};
    statement.blocks.push_back(block(1));
    statement.end = token().location;
    if (function.kind != FunctionKind::kDef)
      fail(statement.location, "only a def can have a distributed block");
    function.body.push_back(std::move(statement));
  }

  void signature(Function& function) {
    if (function.kind == FunctionKind::kDef) {
      list("(", ")", [&] { function.arguments.push_back(def_argument()); });
    } else {
      if (function.kind == FunctionKind::kFunc || function.kind == FunctionKind::kPlan)
        types(function);
      clauses(function);
    }
    if (!at("{")) fail_expecting("'{'");
  }

  Argument def_argument() {
    Argument argument{new_name("the name of an argument")};
    if (!accept(":")) {
      if (at("=")) fail(token().location, "a default needs a kind, as in 'eps: real = 1e-6'");
      return argument;
    }
    if (!at("int") && !at("real") && !at("axes")) {
      fail(token().location,
           "a def's tensors have no type; its other arguments are int, real or axes");
    }
    argument.kind = at("int")    ? ArgumentKind::kInteger
                    : at("real") ? ArgumentKind::kReal
                                 : ArgumentKind::kAxes;
    take();
    if (accept("=")) argument.fallback = expression();
    return argument;
  }

  // Returns whether the line declares variables of a train.
  bool variables(Function* train) {
    if ((!at("input") && !at("weight") && !at("state")) || lookahead().kind != TokenKind::kName)
      return false;
    if (train == nullptr)
      fail(token().location, "{} belongs in a train, outside its inner blocks",
           quoted(token().text));
    // Until the line has been read, any unknown name may be one of its own.
    const bool had_gaps = std::exchange(file_.has_gaps, true);
    Variable variable{word("a role")};
    std::vector<Name> names;
    do {
      names.push_back(new_name("the name of a tensor"));
    } while (accept(","));
    if (accept(":")) variable.type = type();
    if (!variable.type && variable.role.text != "state") fail_expecting("':' and a type");
    if (variable.type && accept("shared"))
      list("(", ")", [&] { variable.shared.push_back(word("a mesh name")); });
    if (accept("=")) variable.initializer = expression();
    if (!at_line_end()) fail_expecting("the end of the line");
    for (const Name& name : names) train->variables.emplace_back(variable).name = name;
    file_.has_gaps = had_gaps;
    return true;
  }

  void types(Function& function) {
    list("(", ")", [&] {
      const Name name = new_name("the name of an argument");
      if (!accept(":")) fail_expecting("':' and the argument's type");
      function.arguments.push_back({name, type()});
    });
    if (!accept("->")) fail_expecting("'->' and the result type");
    if (at("(") && lookahead().text != ")") {
      list("(", ")", [&] { function.results.push_back(type()); });
    } else {
      function.results.push_back(type());
    }
  }

  void clauses(Function& function) {
    while (at("where") || at("implements")) {
      const Token clause = take();
      if (clause.text == "where" ? function.where.has_value() : function.implements.has_value()) {
        fail(clause.location, "the signature has two {} clauses", quoted(clause.text));
      }
      if (clause.text == "where") function.where = expression();
      if (clause.text == "implements") function.implements = word("the name of a func");
    }
  }

  // `train` takes the variables that the block declares.
  Block block(int depth, Function* train = nullptr) {
    const Location opened = token().location;
    expect("{");
    if (depth >= limits::kNesting) {
      errors_.stop(opened, fmt::format("blocks are over the limit of {} levels", limits::kNesting));
    }
    Block statements;
    while (skip_blank_lines(), !at("}")) {
      if (at(TokenKind::kEnd) || at_function()) {
        if (!std::exchange(lacks_brace_, true)) errors_.add(opened, "this '{' is never closed");
        statements.emplace_back();
        return statements;
      }
      Statement& next = statements.emplace_back(Statement{.location = token().location});
      bool declares = false;
      const auto read = [&] {
        declares = variables(train);
        if (!declares) statement(next, depth);
      };
      if (!errors_.attempt(read)) skip_statement(next, depth);
      next.end = token().location;
      if (declares) statements.pop_back();
    }
    last_brace_ = take().location;
    return statements;
  }

  void skip_statement(Statement& broken, int depth) {
    broken.kind = StatementKind::kBroken;
    while (!at_line_end() && !at("}") && !lacks_brace_) {
      if (at("{")) {
        broken.blocks.push_back(block(depth + 1));
        skip_blank_lines();
        if (!at("else")) return;
      }
      take();
    }
  }

  void statement(Statement& statement, int depth) {
    const std::string_view second = lookahead().text;
    if (at(TokenKind::kName) &&
        (second == "=" || second == ":" || second == "," || second == ".")) {
      assignment(statement);
    } else if (accept("if")) {
      if (branches(statement, depth)) return;
    } else if (accept("let")) {
      statement.kind = StatementKind::kLet;
      statement.name = new_name("the name of a value");
      expect("=");
      statement.values.push_back(expression());
    } else if (accept("return")) {
      statement.kind = StatementKind::kReturn;
      while (!at_line_end() && !at("}") && (statement.values.empty() || accept(","))) {
        if (!at_line_end() && !at("}")) statement.values.push_back(expression());
      }
    } else if (accept("for")) {
      loop(statement, depth);
    } else if (accept("batch")) {
      statement.kind = StatementKind::kBatch;
      statement.blocks.push_back(block(depth + 1));
    } else {
      call(statement);
    }
    if (!at_line_end() && !at("}") && !lacks_brace_) fail_expecting("the end of the line");
  }

  void assignment(Statement& statement) {
    statement.kind = StatementKind::kAssign;
    statement.name = new_name("the name of a value");
    if (accept(".")) {
      statement.field = word("the name of a field");
    } else if (accept(":")) {
      statement.annotation = type();
    } else {
      while (accept(",")) statement.more_names.push_back(new_name("the name of a value"));
    }
    expect("=");
    statement.values.push_back(expression());
  }

  void call(Statement& statement) {
    if (at("else")) fail(token().location, "this 'else' follows no 'if'");
    if (at("elif") && lookahead().text != "(") fail(token().location, "write 'else if'");
    if (at_declaration() && lookahead().kind == TokenKind::kName) {
      statement.name = {lookahead().text, lookahead().location};
      fail(token().location, "{} belongs outside any plan or func", quoted(token().text));
    }
    if (!at(TokenKind::kName)) fail_expecting("a statement");
    if (lookahead().text != "(") {
      const std::string hint = did_you_mean(token().text, {"let", "for", "return", "batch"});
      statement.name = word("a statement");
      if (hint.empty()) fail_expecting("'='");
      fail(statement.location, "{} starts nothing{}", quoted(statement.name.text), hint);
    }
    statement.kind = StatementKind::kCall;
    statement.values.push_back(expression());
  }

  // Returns whether the search for an `else` has passed the end of the line.
  bool branches(Statement& statement, int depth) {
    statement.kind = StatementKind::kIf;
    do {
      statement.values.push_back(expression());
      statement.blocks.push_back(block(depth + 1));
      const bool ends_line = at(TokenKind::kNewline);
      skip_blank_lines();
      if (at("elif") && !ends_line) fail(token().location, "write 'else if'");
      if (!accept("else")) return ends_line;
    } while (accept("if"));
    statement.blocks.push_back(block(depth + 1));
    return false;
  }

  void loop(Statement& statement, int depth) {
    statement.kind = StatementKind::kFor;
    statement.name = new_name("the name of a counter");
    expect("in");
    statement.values.push_back(expression());
    if (!accept("..")) fail_expecting("'..', as in 'for i in 0..4'");
    statement.values.push_back(expression());
    if (accept("schedule")) {
      if (!at("\"gpipe\"") && !at("\"1f1b\"")) fail_expecting(R"("gpipe" or "1f1b")");
      statement.schedule = string();
    }
    statement.blocks.push_back(block(depth + 1));
  }

  ErrorList& errors_;
  File file_;
  // Waits for its function.
  std::optional<Expectation> expectation_;
  Location last_brace_;
  // Set from where a missing '}' shows until its function has been left.
  bool lacks_brace_ = false;
  bool body_was_broken_ = false;
};

}  // namespace

File parse_file(std::string_view source, ErrorList& errors) {
  return FileParser(source, errors).parse();
}

}  // namespace shardproof::text::syntax
