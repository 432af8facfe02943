// A value in a model that is being translated, and the algebra that layers are written in.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace redshank::formats {

class Translation;
class Term;
using Terms = std::vector<Term>;

/// As the end of a slice.
inline constexpr Index kEnd = std::numeric_limits<Index>::max();

/// Each operation adds standard ONNX nodes, or gives a constant. Axes may count from the end.
/// Errors read on from the name of the layer.
class Term {
 public:
  /// An input that is left out.
  Term() = default;
  Term(Translation& owner, Edge* edge) : owner_(&owner), edge_(edge) {}

  explicit operator bool() const { return edge_ != nullptr; }
  [[nodiscard]] Translation& owner() const { return *owner_; }
  [[nodiscard]] Edge* edge() const { return edge_; }

  // What is proved of it. Each throws if what it gives is not.

  [[nodiscard]] ElementType type() const { return edge_->type; }
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] Index rank() const { return std::ssize(shape()); }
  [[nodiscard]] Index axis(Index any) const;  // counted from the start
  [[nodiscard]] Dim dim(Index any) const { return shape()[axis(any)]; }
  [[nodiscard]] Index size(Index any) const;
  [[nodiscard]] Integers integers() const;
  [[nodiscard]] Index integer() const;

  [[nodiscard]] bool has_rank() const { return edge_->shape.has_value(); }
  [[nodiscard]] bool is_constant() const { return static_cast<bool>(edge_->constant); }

  /// Throws unless its rank is in [least, most].
  void require_rank(Index least, Index most) const;

  /// Input 0 of its producer, if that is this operator.
  [[nodiscard]] Term made_by(std::string_view op_type) const;

  /// The axes that it has of what it was transposed from. Empty if it was not.
  [[nodiscard]] Integers transposition() const;

  // New constants.

  [[nodiscard]] Term like(double number) const;  // a scalar of this one's type
  [[nodiscard]] Term list(const Integers& values) const;

  /// Any operator of one output, with this as its first input.
  [[nodiscard]] Term apply(std::string op_type, Terms others = {},
                           Attributes attributes = {}) const;

  [[nodiscard]] Term cast(ElementType to) const;
  [[nodiscard]] Term clip(double low, double high) const;
  [[nodiscard]] Term reduce(std::string op_type, const Integers& axes, bool keep = true) const;

  /// The sizes of the axes [first, last), as a vector.
  [[nodiscard]] Term sizes(Index first, Index last = kEnd) const;

  /// A 0 keeps the size of that axis, and a -1 takes what is left.
  [[nodiscard]] Term reshape(const Integers& target) const;

  /// Here a 0 is a size like any other.
  [[nodiscard]] Term reshape(Term target) const;

  /// Successive ones are joined, and so may cancel.
  [[nodiscard]] Term transpose(const Integers& order) const;

  [[nodiscard]] Term squeeze(const Integers& axes) const;
  [[nodiscard]] Term unsqueeze(const Integers& axes) const;
  [[nodiscard]] Term slice(Index along, Index from, Index to, Index step = 1) const;

  /// One position on an axis, which the result does not have.
  [[nodiscard]] Term pick(Index along, Index position) const;
  [[nodiscard]] Term gather(Index along, Term positions) const;

 private:
  Translation* owner_ = nullptr;
  Edge* edge_ = nullptr;
};

Term concat(const Terms& parts, Index axis);

/// first, first + 1, ... up to `last`, which is left out.
Integers axes_between(Index first, Index last);

/// The order that undoes this one.
Integers inverse_of(const Integers& order);

// Sums and products that change nothing are left out.
Term operator+(Term a, double b);
Term operator*(Term a, double b);

inline Term operator+(Term a, Term b) { return a.apply("Add", {b}); }
inline Term operator-(Term a, Term b) { return a.apply("Sub", {b}); }
inline Term operator*(Term a, Term b) { return a.apply("Mul", {b}); }
inline Term operator/(Term a, Term b) { return a.apply("Div", {b}); }
inline Term operator-(Term a, double b) { return a + -b; }
inline Term operator/(Term a, double b) { return a / a.like(b); }

}  // namespace redshank::formats
