#include "formats/tensorflow/operation.h"

#include <algorithm>

#include "ops/operator.h"

namespace redshank::formats::tensorflow {

Arrangement::Arrangement(const Terms& operands) {
  if (!std::ranges::all_of(operands, &Term::has_rank)) return;
  Index rank = 0;
  for (const Term& x : operands) rank = std::max(rank, x.rank());
  for (const Term& x : operands) {
    if (order_.empty() && x.rank() == rank) order_ = x.transposition();
  }
}

Term Arrangement::operand(Term x) const {
  if (order_.empty() || x.rank() == 0) return x;
  return x.unsqueeze(axes_between(0, std::ssize(order_) - x.rank())).transpose(inverse_of(order_));
}

Terms Arrangement::operands(Terms all) const {
  for (Term& x : all) x = operand(x);
  return all;
}

Index Arrangement::axis(Index any) const {
  return order_.empty() ? any : order_[ops::resolve_axis(any, order_.size())];
}

Integers Arrangement::axes(Integers any) const {
  for (Index& one : any) one = axis(one);
  return any;
}

Term Arrangement::per_axis(Term list) const {
  return order_.empty() ? list : list.gather(0, list.list(inverse_of(order_)));
}

Term pad(Term x, Term paddings, const std::string& mode, Term value) {
  const Arrangement layout({x});
  const Term pads = layout.per_axis(paddings).transpose({1, 0}).reshape(Integers{-1});
  return layout.result(
      layout.operand(x).apply("Pad", {pads.cast(ElementType::Int64), value}, {{"mode", mode}}));
}

}  // namespace redshank::formats::tensorflow
