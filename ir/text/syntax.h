#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/expr.h"
#include "ir/text/errors.h"

// A file as it is written, with no name looked up. Its strings are parts of the source.
namespace shardproof::text::syntax {

struct Name {
  std::string_view text;
  Location location;
};

enum class NodeKind : uint8_t {
  kName,
  kQualified,  // `other.z`: `text` is a mesh or a bundle, and the child an axis or a field
  kInteger,
  kDecimal,
  kString,   // `text` has no quotes
  kCall,     // `text` is the callee; keyword arguments follow the others
  kKeyword,  // `text=child`; a qualified keyword is a second child
  kList,
  kTuple,
  kIndex,  // children: the table, the index
  kNegate,
  kOperator,  // `operation`, spelled `text`; `in` is kInList whatever follows it
};

struct Node {
  NodeKind kind = NodeKind::kName;
  ExprKind operation = ExprKind::kConstant;
  // Of the tree below and including this node.
  uint16_t height = 1;
  std::string_view text;
  Location location;
  std::vector<Node> children;

  Name name() const { return {text, location}; }
};

struct Dimension {
  Node extent;
  // What follows `@`.
  std::optional<Node> placement;
};

struct Partial {
  Name op;
  Node axis;
};

struct Type {
  Name dtype;
  std::vector<Dimension> dims;
  std::vector<Partial> partials;
  std::optional<Name> split;
  std::optional<Name> mesh;
};

enum class StatementKind : uint8_t {
  kLet,
  kAssign,
  kCall,
  kReturn,
  kIf,   // a block for each of `values`, then perhaps one for the `else`
  kFor,  // `values` are the bounds
  kBatch,
  kGradient,     // stands last in its function; `more_names` are the results' gradients
  kDistributed,  // stands last in its def, whose body it replaces when a func is distributed
  kBroken,       // has a syntax error; keeps the name and the blocks that could be read
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  StatementKind kind = StatementKind::kBroken;
  Location location;
  Location end;
  // What it binds, if anything.
  Name name;
  // The rest of `a, b = ...`.
  std::vector<Name> more_names;
  // Of `name.field = ...`.
  Name field;
  // Of a loop.
  std::optional<Node> schedule;
  std::optional<Type> annotation;
  std::vector<Node> values;
  std::vector<Block> blocks;
};

// A declaration with a syntax error keeps its name, and is not `complete`.
struct Integer {
  bool is_size = false;
  Name name;
  Node value;
  bool complete = false;
};

struct MeshAxis {
  Name name;
  Node extent;
};

struct Mesh {
  Name name;
  std::vector<MeshAxis> axes;
  std::optional<Node> ranks;
  bool complete = false;
};

struct Rule {
  Name name;
  std::vector<Name> axes;
};

enum class ArgumentKind : uint8_t { kTensor, kInteger, kReal, kAxes };

// That of a func or plan has a type. That of a def has a kind, and perhaps a default.
struct Argument {
  Name name;
  Type type;
  ArgumentKind kind = ArgumentKind::kTensor;
  std::optional<Node> fallback;
};

// `input`, `weight` or `state` in a train.
struct Variable {
  Name role;
  Name name;
  std::optional<Type> type;
  // The other meshes that hold a copy.
  std::vector<Name> shared;
  std::optional<Node> initializer;
};

enum class FunctionKind : uint8_t {
  kFunc,
  kPlan,
  kDef,
  kTrain,
  kStepPlan,  // `plan p implements t`, which takes its signature from the train
};

struct Expectation {
  Location location;
  std::optional<Name> kind;
};

struct Function {
  FunctionKind kind = FunctionKind::kFunc;
  // Of a `local def`.
  bool is_local = false;
  Name name;
  std::optional<Expectation> expectation;
  std::vector<Argument> arguments;
  std::vector<Variable> variables;
  std::vector<Type> results;
  std::optional<Node> where;
  std::optional<Name> implements;
  Block body;
  // Of the closing brace.
  Location end;
  bool complete = false;

  bool is_plan() const { return kind == FunctionKind::kPlan || kind == FunctionKind::kStepPlan; }
};

struct File {
  // A name for a file of the library, or a string for a path.
  std::vector<Node> imports;
  // In file order, since each may use those above it.
  std::vector<std::variant<Integer, Mesh>> globals;
  std::vector<Rule> rules;
  std::vector<Node> assumptions;
  std::vector<Function> functions;
  std::vector<Function> defs;
  // Whether lines were skipped that may have declared something.
  bool has_gaps = false;
};

// Reads on past an error, which it adds to `errors`.
File parse_file(std::string_view source, ErrorList& errors);

}  // namespace shardproof::text::syntax
