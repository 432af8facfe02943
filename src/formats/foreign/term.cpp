#include "formats/foreign/term.h"

#include <algorithm>

#include "compute/convert.h"
#include "formats/foreign/translation.h"
#include "formats/plain_tensor.h"
#include "ops/operator.h"
#include "value/tensor.h"

namespace redshank::formats {

const Shape& Term::shape() const {
  if (!edge_->shape) {
    fail(ErrorCode::NotImplemented, "needs to know how many axes '{}' has before it runs.",
         edge_->name);
  }
  return *edge_->shape;
}

Index Term::axis(Index any) const { return static_cast<Index>(ops::resolve_axis(any, rank())); }

Index Term::size(Index any) const {
  if (dim(any).is_number()) return dim(any).number();
  fail(ErrorCode::NotImplemented, "needs to know the size of axis {} of '{}' before it runs.", any,
       edge_->name);
}

Integers Term::integers() const {
  if (!is_constant()) fail(ErrorCode::NotImplemented, "needs '{}' to be a constant.", edge_->name);
  if (!kIndices.contains(type()) || edge_->constant.size() > Translation::kMostFolded)
    fail(ErrorCode::InvalidGraph, "needs '{}' to be a short list of integers.", edge_->name);
  const Extents values = read_integers(edge_->constant);
  return {values.begin(), values.end()};
}

Index Term::integer() const {
  const Integers values = integers();
  if (values.size() != 1)
    fail(ErrorCode::InvalidGraph, "needs '{}' to be one number.", edge_->name);
  return values[0];
}

void Term::require_rank(Index least, Index most) const {
  if (rank() >= least && rank() <= most) return;
  fail(ErrorCode::InvalidGraph, "needs at {} {} axes, but '{}' is {}.",
       rank() < least ? "least" : "most", rank() < least ? least : most, edge_->name,
       to_string(shape()));
}

Term Term::made_by(std::string_view op_type) const {
  const Node* const node = edge_->producer;
  return node != nullptr && node->is(op_type) ? Term(*owner_, node->inputs[0]) : Term();
}

Integers Term::transposition() const {
  return made_by("Transpose") ? edge_->producer->attributes.get<Integers>("perm") : Integers();
}

Term Term::like(double number) const {
  if (!kReals.contains(type()))
    fail(ErrorCode::NotImplemented, "is not implemented for {}.", to_string(type()));
  Tensor scalar = Tensor::allocate(type(), {});
  compute::convert(ElementType::Float64, &number, type(), scalar.data(), 1);
  return owner_->constant(std::move(scalar));
}

Term Term::list(const Integers& values) const { return owner_->constant(vector_of(values)); }

Term Term::apply(std::string op_type, Terms others, Attributes attributes) const {
  others.insert(others.begin(), *this);
  return owner_->add(std::move(op_type), others, std::move(attributes))[0];
}

Term Term::cast(ElementType to) const {
  return type() == to ? *this : apply("Cast", {}, {{"to", static_cast<Index>(to)}});
}

Term Term::clip(double low, double high) const { return apply("Clip", {like(low), like(high)}); }

Term Term::reduce(std::string op_type, const Integers& axes, bool keep) const {
  if (axes.empty()) return *this;
  return apply(std::move(op_type), {list(axes)}, {{"keepdims", Index{keep ? 1 : 0}}});
}

Term Term::sizes(Index first, Index last) const {
  const Term source = made_by("Transpose");
  if (!source) return apply("Shape", {}, {{"start", first}, {"end", last}});
  return source.apply("Shape").gather(0, list(transposition()).slice(0, first, last));
}

Term Term::reshape(const Integers& target) const { return apply("Reshape", {list(target)}); }

Term Term::reshape(Term target) const {
  // The engine's rules wait for every rank, but a reader cannot.
  const Term input =
      has_rank() ? *this : owner_->with_rank(apply("Flatten", {}, {{"axis", Index{0}}}), 2);
  return input.apply("Reshape", {target.cast(ElementType::Int64)}, {{"allowzero", Index{1}}});
}

Term Term::transpose(const Integers& order) const {
  check_rank(edge_->name, order.size());
  const AxisOrder resolved = ops::resolve_axes(order, order.size());
  const Index count = std::ssize(order);
  const Term input = owner_->with_rank(*this, count);
  input.require_rank(count, count);

  const Integers first = transposition();
  Integers joined;
  for (const std::size_t any : resolved)
    joined.push_back(first.empty() ? static_cast<Index>(any) : first[any]);
  const Term source = first.empty() ? input : made_by("Transpose");
  return std::ranges::is_sorted(joined) ? source : owner_->transposed(source, joined);
}

/// A transposition comes after it, where it may be left with nothing to do.
Term Term::squeeze(const Integers& axes) const {
  if (axes.empty()) return *this;
  const Integers order = transposition();
  if (order.empty()) return apply("Squeeze", {list(axes)});

  Integers gone;
  for (const Index any : axes) gone.push_back(order[axis(any)]);
  Integers rest;
  for (const Index kept : order) {
    if (std::ranges::count(gone, kept) == 0)
      rest.push_back(kept - std::ranges::count_if(gone, [&](Index other) { return other < kept; }));
  }
  return made_by("Transpose").squeeze(gone).transpose(rest);
}

Term Term::unsqueeze(const Integers& axes) const {
  return axes.empty() ? *this : apply("Unsqueeze", {list(axes)});
}

Term Term::slice(Index along, Index from, Index to, Index step) const {
  return apply("Slice", {list({from}), list({to}), list({along}), list({step})});
}

Term Term::pick(Index along, Index position) const {
  return gather(along, owner_->constant(scalar_of(position)));
}

Term Term::gather(Index along, Term positions) const {
  return apply("Gather", {positions}, {{"axis", along}});
}

Term concat(const Terms& parts, Index axis) {
  if (parts.empty()) fail(ErrorCode::InvalidGraph, "has nothing to join.");
  return parts.size() == 1 ? parts[0] : parts[0].owner().add("Concat", parts, {{"axis", axis}})[0];
}

Integers axes_between(Index first, Index last) {
  Integers axes;
  for (Index axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

Integers inverse_of(const Integers& order) {
  Integers inverse(order.size());
  for (Index i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

Term operator+(Term a, double b) { return b == 0 ? a : a + a.like(b); }

Term operator*(Term a, double b) { return b == 1 ? a : a * a.like(b); }

}  // namespace redshank::formats
