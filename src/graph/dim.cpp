#include "graph/dim.h"

#include <algorithm>
#include <cstdint>
#include <iterator>

namespace redshank {
namespace {

using Operation = SymbolTable::Operation;
using Term = Expression::Term;

const Expression kUnknown{nullptr, {}, false, 0};

// An expression that outgrows this becomes unknown, which bounds the cost of making and evaluating
// it.
constexpr int kMostWeight = 256;

Index divide_down(Index a, Index b) {
  if (b == 0) fail(ErrorCode::InvalidArgument, "divides a size by zero.");
  if (b == -1) return checked_multiply(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Index apply(Operation operation, Index a, Index b) {
  switch (operation) {
    case Operation::FloorDivide: return divide_down(a, b);
    case Operation::Min: return std::min(a, b);
    case Operation::Max: return std::max(a, b);
    default: return a == 1 ? b : a;
  }
}

/// Whether the coefficients are small enough for no sum or product of two polynomials to overflow.
bool is_moderate(const std::vector<Term>& terms) {
  constexpr Index kLimit = Index{1} << 27;
  return std::ranges::all_of(terms, [](const Term& term) {
    return term.coefficient > -kLimit && term.coefficient < kLimit;
  });
}

std::vector<Term> multiply(const std::vector<Term>& a, const std::vector<Term>& b) {
  std::vector<Term> terms;
  for (const Term& x : a) {
    for (const Term& y : b) {
      Term& term = terms.emplace_back(Term{x.coefficient * y.coefficient, {}});
      std::ranges::merge(x.atoms, y.atoms, std::back_inserter(term.atoms));
    }
  }
  return terms;
}

/// Whether a <= b is proved.
bool at_most(Dim a, Dim b) {
  // No size comes near the numbers that exporters write for "the end".
  constexpr Index kEndless = Index{1} << 62;
  if ((b.is_number() && b.number() >= kEndless) || below(a, -kEndless)) return true;
  if (below(a, 1) && b.is_nonnegative()) return true;
  return (b - a).is_nonnegative();
}

}  // namespace

Dim Dim::unknown() {
  Dim dim;
  dim.expression_ = &kUnknown;
  return dim;
}

bool Dim::is_unknown() const { return expression_ == &kUnknown; }

bool Dim::is_nonnegative() const { return is_number() ? number_ >= 0 : expression_->nonnegative; }

std::pair<Index, Index> SymbolTable::key_of(Dim dim) {
  return {dim.number_, static_cast<Index>(reinterpret_cast<std::intptr_t>(dim.expression_))};
}

SymbolTable::SymbolTable() = default;
SymbolTable::~SymbolTable() = default;

Dim SymbolTable::make_symbol() { return atom(Operation::Symbol, {symbols_++}, true); }

SymbolTable::Terms SymbolTable::terms_of(Dim dim) {
  return dim.is_number() ? Terms{{dim.number_, {}}} : dim.expression_->terms;
}

Dim SymbolTable::intern(Terms terms) {
  std::ranges::sort(terms, {}, &Term::atoms);
  Expression expression{this, {}, true, 0};
  for (Term& term : terms) {
    if (!expression.terms.empty() && expression.terms.back().atoms == term.atoms) {
      expression.terms.back().coefficient += term.coefficient;
    } else {
      expression.terms.push_back(std::move(term));
    }
  }
  std::erase_if(expression.terms, [](const Term& term) { return term.coefficient == 0; });

  if (expression.terms.empty()) return 0;
  if (expression.terms.back().atoms.empty()) return expression.terms.back().coefficient;

  std::vector<Index> key;
  for (const Term& term : expression.terms) {
    key.insert(key.end(), {term.coefficient, std::ssize(term.atoms)});
    expression.nonnegative &= term.coefficient > 0;
    for (const int atom : term.atoms) {
      key.push_back(atom);
      expression.nonnegative &= atoms_[atom].nonnegative;
      expression.weight += atoms_[atom].weight;
    }
  }
  if (expression.weight > kMostWeight) return Dim::unknown();

  const Expression*& interned = expression_index_[key];
  if (interned == nullptr) interned = &expressions_.emplace_back(std::move(expression));
  Dim dim;
  dim.expression_ = interned;
  return dim;
}

Dim SymbolTable::atom(Operation operation, std::vector<Dim> operands, bool nonnegative) {
  if (operation != Operation::FloorDivide) std::ranges::sort(operands, {}, key_of);

  std::vector<Index> key{static_cast<Index>(operation)};
  int weight = 1;
  for (const Dim operand : operands) {
    key.insert(key.end(), {key_of(operand).first, key_of(operand).second});
    if (!operand.is_number()) weight += operand.expression_->weight;
  }

  const auto [entry, is_new] = atom_index_.try_emplace(key, static_cast<int>(atoms_.size()));
  if (is_new) atoms_.push_back({operation, std::move(operands), nonnegative, weight});
  return intern({{1, {entry->second}}});
}

Dim SymbolTable::floor_divide(Dim a, Dim b) {
  const bool nonnegative = a.is_nonnegative() && b.is_nonnegative();
  const Terms divisor = terms_of(b);
  if (divisor.size() > 1 || divisor[0].coefficient <= 0) {
    return a == b ? Dim(1) : atom(Operation::FloorDivide, {a, b}, nonnegative);
  }

  // (q * b + r) / b is q + r / b, and it is q that lets a Reshape's -1 come out as a number.
  Terms quotient;
  Terms rest;
  for (const Term& term : terms_of(a)) {
    if (term.coefficient % divisor[0].coefficient != 0 ||
        !std::ranges::includes(term.atoms, divisor[0].atoms)) {
      rest.push_back(term);
      continue;
    }
    Term& part = quotient.emplace_back(Term{term.coefficient / divisor[0].coefficient, {}});
    std::ranges::set_difference(term.atoms, divisor[0].atoms, std::back_inserter(part.atoms));
  }

  if (quotient.empty()) return atom(Operation::FloorDivide, {a, b}, nonnegative);
  return rest.empty() ? intern(quotient) : intern(quotient) + floor_div(intern(rest), b);
}

Dim SymbolTable::broadcast(Dim a, Dim b) {
  // Nested broadcasts are kept as one set, so that a chain of residual sums does not grow.
  std::vector<Dim> operands;
  for (const Dim dim : {a, b}) {
    const Terms& terms = dim.expression_->terms;
    const bool nested = terms.size() == 1 && terms[0].coefficient == 1 &&
                        terms[0].atoms.size() == 1 &&
                        atoms_[terms[0].atoms[0]].operation == Operation::Broadcast;
    for (const Dim operand : nested ? atoms_[terms[0].atoms[0]].operands : std::vector{dim}) {
      if (std::ranges::find(operands, operand) == operands.end()) operands.push_back(operand);
    }
  }
  return atom(Operation::Broadcast, operands, true);
}

Dim SymbolTable::combine(Operation operation, Dim a, Dim b) {
  if (operation == Operation::Broadcast) {
    if (a.is_number()) return a == 1 ? b : a;
    if (b.is_number()) return b == 1 ? a : b;
    if (a == b) return a;
  }
  if (a.is_unknown() || b.is_unknown()) return Dim::unknown();
  SymbolTable& table = *(a.is_number() ? b : a).expression_->table;

  switch (operation) {
    case Operation::Add:
    case Operation::Multiply: {
      Terms terms = terms_of(a);
      const Terms others = terms_of(b);
      if (!is_moderate(terms) || !is_moderate(others)) return Dim::unknown();
      if (operation == Operation::Multiply) return table.intern(multiply(terms, others));
      terms.insert(terms.end(), others.begin(), others.end());
      return table.intern(terms);
    }
    case Operation::Min:
      if (at_most(a, b)) return a;
      if (at_most(b, a)) return b;
      return table.atom(operation, {a, b}, a.is_nonnegative() && b.is_nonnegative());
    case Operation::Max:
      if (at_most(a, b)) return b;
      if (at_most(b, a)) return a;
      return table.atom(operation, {a, b}, a.is_nonnegative() || b.is_nonnegative());
    case Operation::FloorDivide: return table.floor_divide(a, b);
    default: return table.broadcast(a, b);
  }
}

void SymbolTable::symbols_in(Dim dim, Extents& symbols) {
  if (dim.is_number()) return;
  for (const Term& term : dim.expression_->terms) {
    for (const int index : term.atoms) {
      const Atom& atom = dim.expression_->table->atoms_[index];
      if (atom.operation != Operation::Symbol) {
        for (const Dim operand : atom.operands) symbols_in(operand, symbols);
      } else if (!symbols.contains(atom.operands[0].number_)) {
        symbols.push_back(atom.operands[0].number_);
      }
    }
  }
}

Index SymbolTable::evaluate(Dim dim, std::span<const Index> symbols,
                            std::span<const Index> values) {
  if (dim.is_number()) return dim.number_;

  const auto evaluate_atom = [&](const Atom& atom) {
    Index value = evaluate(atom.operands[0], symbols, values);
    if (atom.operation == Operation::Symbol) {
      return values[std::ranges::find(symbols, value) - symbols.begin()];
    }
    for (const Dim operand : std::span(atom.operands).subspan(1)) {
      value = apply(atom.operation, value, evaluate(operand, symbols, values));
    }
    return value;
  };

  Index sum = 0;
  for (const Term& term : dim.expression_->terms) {
    Index value = term.coefficient;
    for (const int index : term.atoms) {
      value = checked_multiply(value, evaluate_atom(dim.expression_->table->atoms_[index]));
    }
    sum = checked_add(sum, value);
  }
  return sum;
}

Dim floor_div(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) return divide_down(a.number(), b.number());
  return SymbolTable::combine(Operation::FloorDivide, a, b);
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim dim : dims) result = result * dim;
  return result;
}

Shape to_shape(std::span<const Index> numbers) {
  Shape shape;
  for (const Index number : numbers) shape.push_back(number);
  return shape;
}

std::optional<Extents> to_numbers(std::span<const Dim> dims) {
  Extents numbers;
  for (const Dim dim : dims) {
    if (!dim.is_number()) return std::nullopt;
    numbers.push_back(dim.number());
  }
  return numbers;
}

std::optional<Shape> without_symbols(std::optional<Shape> dims) {
  if (!dims) return dims;
  for (Dim& dim : *dims) dim = dim.is_number() ? dim : Dim::unknown();
  return dims;
}

std::string to_string(std::span<const Dim> dims) {
  std::string list;
  for (const Dim dim : dims) {
    if (!list.empty()) list += ',';
    list += dim.is_number() ? std::to_string(dim.number()) : "?";
  }
  return "(" + list + ")";
}

}  // namespace redshank
