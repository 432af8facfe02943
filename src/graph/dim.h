// Dimensions that are numbers, symbolic expressions or unknown.
//
// Shape rules are written once, over Dim. At compile time they meet symbols, so that passes can
// prove sizes equal. At bind time they meet only numbers, and each operation is an inline test and
// a sum.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/index.h"
#include "base/layout.h"
#include "base/small_vector.h"

namespace redshank {

struct Expression;

class Dim {
 public:
  constexpr Dim(Index number = 0) : number_(number) {}  // NOLINT(*-explicit-*): a number is a Dim
  static Dim unknown();

  [[nodiscard]] bool is_number() const { return expression_ == nullptr; }
  [[nodiscard]] bool is_unknown() const;

  /// The value, if is_number().
  [[nodiscard]] Index number() const { return number_; }

  /// Whether the value is proved not to be negative.
  [[nodiscard]] bool is_nonnegative() const;

  /// Whether the two are proved equal. So `!=` means only "not proved equal": see differ().
  friend bool operator==(Dim a, Dim b) {
    return a.expression_ == b.expression_ &&
           (a.is_number() ? a.number_ == b.number_ : !a.is_unknown());
  }

 private:
  friend class SymbolTable;

  Index number_;
  const Expression* expression_ = nullptr;
};

using Shape = SmallVector<Dim>;

/// A polynomial over atoms, in a canonical form. Equal ones are the same object.
struct Expression {
  struct Term {
    Index coefficient;
    std::vector<int> atoms;  // sorted
  };

  class SymbolTable* table;
  std::vector<Term> terms;
  bool nonnegative;
  int weight;  // the work of evaluating it
};

/// Makes symbols, and owns the expressions that are built from them. Not thread-safe, but
/// evaluate() and symbols_in() only read.
class SymbolTable {
 public:
  enum class Operation { Symbol, Add, Multiply, FloorDivide, Min, Max, Broadcast };

  SymbolTable();
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;
  ~SymbolTable();

  /// A size about which nothing is known. Symbols are numbered from zero, in order of making.
  Dim make_symbol();

  /// The numbers of the symbols that `dim` depends on, added to `symbols` unless they are there.
  static void symbols_in(Dim dim, Extents& symbols);

  /// The value of `dim`, which is not unknown, when symbols[i] has the value values[i].
  static Index evaluate(Dim dim, std::span<const Index> symbols, std::span<const Index> values);

  /// The slow path of the operators below, for operands that are not both numbers.
  static Dim combine(Operation operation, Dim a, Dim b);

  /// Orders and identifies dims, for use in keys.
  static std::pair<Index, Index> key_of(Dim dim);

 private:
  using Terms = std::vector<Expression::Term>;

  /// A factor that a polynomial cannot take apart.
  struct Atom {
    Operation operation;
    std::vector<Dim> operands;  // of a symbol: its number
    bool nonnegative;
    int weight;
  };

  static Terms terms_of(Dim dim);
  Dim intern(Terms terms);
  Dim atom(Operation operation, std::vector<Dim> operands, bool nonnegative);
  Dim floor_divide(Dim a, Dim b);
  Dim broadcast(Dim a, Dim b);

  std::vector<Atom> atoms_;
  std::deque<Expression> expressions_;
  std::map<std::vector<Index>, int> atom_index_;
  std::map<std::vector<Index>, const Expression*> expression_index_;
  Index symbols_ = 0;
};

inline Dim operator+(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) return checked_add(a.number(), b.number());
  return SymbolTable::combine(SymbolTable::Operation::Add, a, b);
}

inline Dim operator*(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) return checked_multiply(a.number(), b.number());
  return SymbolTable::combine(SymbolTable::Operation::Multiply, a, b);
}

inline Dim operator-(Dim a, Dim b) { return a + b * -1; }

/// a / b, rounded down. Throws if b is zero.
Dim floor_div(Dim a, Dim b);

inline Dim min(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) return std::min(a.number(), b.number());
  return SymbolTable::combine(SymbolTable::Operation::Min, a, b);
}

inline Dim max(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) return std::max(a.number(), b.number());
  return SymbolTable::combine(SymbolTable::Operation::Max, a, b);
}

/// The size that two sizes broadcast to, supposing that they do.
inline Dim broadcast(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) return a.number() == 1 ? b : a;
  return SymbolTable::combine(SymbolTable::Operation::Broadcast, a, b);
}

/// Whether the two are proved unequal. A shape rule refuses only these; bind checks the rest.
inline bool differ(Dim a, Dim b) {
  return a.is_number() && b.is_number() && a.number() != b.number();
}

/// Whether `a` is proved less than `b`.
inline bool below(Dim a, Index b) { return a.is_number() && a.number() < b; }

Dim product(std::span<const Dim> dims);

Shape to_shape(std::span<const Index> numbers);

/// The numbers in `dims`, if they all are numbers.
std::optional<Extents> to_numbers(std::span<const Dim> dims);

/// Makes all but the numbers unknown, as symbols mean nothing in another graph or iteration.
std::optional<Shape> without_symbols(std::optional<Shape> dims);

/// A shape as messages show it, with "?" for whatever is not a number: "(?,11,32)".
std::string to_string(std::span<const Dim> dims);

}  // namespace redshank
