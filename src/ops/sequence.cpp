// Operators on sequences and optionals. They share tensors, and copy none.

#include "ops/sequence.h"

#include <vector>

#include "base/require_memory.h"
#include "compute/join.h"
#include "ops/data_dependent.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using Kind = Container::Kind;

ValueType sequence_of(ElementType type) { return {type, {{Kind::Sequence}}}; }

/// The type of the items of input 0, which must be a sequence.
ValueType item_type(Setup& setup) {
  const ValueType type = setup.value_type(0);
  if (type.is(Kind::Sequence)) return type.held();
  fail(ErrorCode::InvalidGraph, "needs a sequence as input 0, but '{}' is {}.",
       setup.node().inputs[0]->name, to_string(type));
}

/// A position, which may count from the end, in a sequence of `length` items. It may be at most
/// `last`.
Index position_in(const Tensor& position, Index length, Index last) {
  if (position.size() != 1) {
    fail(ErrorCode::InvalidArgument, "needs one position, not the shape {}.",
         to_string(position.shape()));
  }
  const Index index = read_integers(position)[0];
  if (index < -length || index > last) {
    fail(ErrorCode::InvalidArgument, "has the position {} in a sequence of {} items.", index,
         length);
  }
  return index < 0 ? index + length : index;
}

/// Gives input 0 as it is, or nothing if there is none.
class Pass final : public DataDependentOperator {
 public:
  Pass(Setup& setup, ValueType result, bool must_hold = false) : must_hold_(must_hold) {
    setup.output(0, std::move(result));
  }

  void compute(const Invocation& call) const override {
    if (call.inputs.empty()) return;
    if (must_hold_ && !call.inputs[0])
      fail(ErrorCode::InvalidArgument, "was given an optional that holds nothing.");
    call.output(0, call.inputs[0]);
  }

 private:
  bool must_hold_;
};

std::unique_ptr<Operator> make_optional(Setup& setup) {
  const ValueType held =
      setup.has_input(0) ? setup.value_type(0) : setup.attributes().get<ValueType>("type");
  if (!kAllTypes.contains(held.element))
    fail(ErrorCode::InvalidGraph, "needs a type of tensor or sequence to hold.");
  return std::make_unique<Pass>(setup, held.present().within({Kind::Optional}));
}

std::unique_ptr<Operator> make_get_element(Setup& setup) {
  return std::make_unique<Pass>(setup, setup.value_type(0).present(), true);
}

class OptionalHasElement final : public DataDependentOperator {
 public:
  explicit OptionalHasElement(Setup& setup) {
    if (setup.has_input(0)) setup.value_type(0);
    setup.output(0, ElementType::Bool);
  }

  void infer(Inference& in) const override { in.output(0, {}); }

  void compute(const Invocation& call) const override {
    call.output(0, scalar_of(!call.inputs.empty() && call.inputs[0]));
  }
};

/// SequenceConstruct, and SequenceEmpty, which has no inputs.
class Construct final : public DataDependentOperator {
 public:
  explicit Construct(Setup& setup) {
    setup.output(0,
                 sequence_of(setup.input_count() > 0
                                 ? setup.common_type(0, setup.input_count())
                                 : setup.type_attribute("dtype", kAllTypes, ElementType::Float32)));
  }

  void compute(const Invocation& call) const override { call.output(0, Sequence::of(call.inputs)); }
};

class SequenceLength final : public DataDependentOperator {
 public:
  explicit SequenceLength(Setup& setup) {
    item_type(setup);
    setup.output(0, ElementType::Int64);
  }

  void infer(Inference& in) const override { in.output(0, {}); }

  void compute(const Invocation& call) const override {
    call.output(0, scalar_of<Index>(std::ssize(call.inputs[0].sequence().items())));
  }
};

class SequenceAt final : public DataDependentOperator {
 public:
  explicit SequenceAt(Setup& setup) {
    setup.type(1, kIndices);
    setup.output(0, item_type(setup));
  }

  void compute(const Invocation& call) const override {
    const Sequence sequence = call.inputs[0].sequence();
    const Index length = std::ssize(sequence.items());
    call.output(0, sequence.items()[position_in(call.tensor(1), length, length - 1)]);
  }
};

class SequenceInsert final : public DataDependentOperator {
 public:
  explicit SequenceInsert(Setup& setup) {
    if (const ValueType item = item_type(setup); item != ValueType{setup.type(1)}) {
      fail(ErrorCode::InvalidGraph, "cannot insert a tensor of {} in a sequence of {}.",
           to_string(setup.type(1)), to_string(item));
    }
    setup.check_types({2}, kIndices);
    setup.output(0, setup.value_type(0));
  }

  void compute(const Invocation& call) const override {
    const Sequence sequence = call.inputs[0].sequence();
    std::vector<Value> items(sequence.items().begin(), sequence.items().end());
    const Index length = std::ssize(items);
    const Tensor position = call.tensor(2);
    items.insert(items.begin() + (position ? position_in(position, length, length) : length),
                 call.inputs[1]);
    call.output(0, Sequence::of(items));
  }
};

class SequenceErase final : public DataDependentOperator {
 public:
  explicit SequenceErase(Setup& setup) {
    item_type(setup);
    setup.check_types({1}, kIndices);
    setup.output(0, setup.value_type(0));
  }

  void compute(const Invocation& call) const override {
    const Sequence sequence = call.inputs[0].sequence();
    std::vector<Value> items(sequence.items().begin(), sequence.items().end());
    const Tensor position = call.tensor(1);
    items.erase(items.begin() + position_in(position ? position : scalar_of<Index>(-1),
                                            std::ssize(items), std::ssize(items) - 1));
    call.output(0, Sequence::of(items));
  }
};

class SplitToSequence final : public DataDependentOperator {
 public:
  explicit SplitToSequence(Setup& setup)
      : axis_(setup.attributes().get<Index>("axis", 0)),
        drops_axis_(!setup.has_input(1) && !setup.attributes().flag("keepdims", true)) {
    setup.check_types({1}, kIndices);
    setup.output(0, sequence_of(setup.type(0)));
  }

  void infer(Inference& in) const override {
    if (in.has_input(1)) in.require_rank(1, 0, 1);
  }

  void compute(const Invocation& call) const override {
    const Tensor input = call.inputs[0].tensor();
    const std::size_t axis = resolve_axis(axis_, input.shape().size());

    std::vector<Value> items;
    Index start = 0;
    for (const Index length : lengths_of(call.tensor(1), input.shape()[axis])) {
      items.push_back(drops_axis_ ? compute::select_on_axis(input, axis, start)
                                  : compute::narrow_axis(input, axis, start, length));
      start += length;
    }
    call.output(0, Sequence::of(items));
  }

 private:
  /// A scalar is the length of every part but the last, and a vector lists them all.
  static Extents lengths_of(const Tensor& split, Index extent) {
    Extents given = split ? read_integers(split) : Extents{1};
    const auto refuse = [&] {
      fail(ErrorCode::InvalidArgument, "cannot split {} positions into parts of {}.", extent,
           to_string(given));
    };

    if (split && split.shape().size() == 1) {
      Index left = extent;
      for (const Index length : given) {
        if (length < 0 || length > left) refuse();
        left -= length;
      }
      if (left != 0) refuse();
      return given;
    }

    if (given[0] < 1) refuse();
    constexpr Index kViewBytes = 128;  // The parts of an empty tensor take no less.
    require_memory(extent / given[0], kViewBytes);
    Extents lengths(extent / given[0], given[0]);
    if (extent % given[0] != 0) lengths.push_back(extent % given[0]);
    return lengths;
  }

  Index axis_;
  bool drops_axis_;
};

class ConcatFromSequence final : public DataDependentOperator {
 public:
  explicit ConcatFromSequence(Setup& setup)
      : axis_(setup.attributes().get<Index>("axis")),
        new_axis_(setup.attributes().flag("new_axis")) {
    const ValueType item = item_type(setup);
    if (!item.is_tensor()) fail(ErrorCode::InvalidGraph, "cannot join {}.", to_string(item));
    setup.output(0, item);
  }

  void compute(const Invocation& call) const override {
    const Sequence sequence = call.inputs[0].sequence();
    const std::span<const Value> items = sequence.items();
    if (items.empty()) fail(ErrorCode::InvalidArgument, "cannot join an empty sequence.");

    const std::size_t rank = items[0].tensor().shape().size();
    call.output(0, new_axis_ ? compute::stack(items, resolve_axis(axis_, rank + 1), call.crew)
                             : compute::concatenate(items, resolve_axis(axis_, rank), call.crew));
  }

 private:
  Index axis_;
  bool new_axis_;
};

/// These operators hold tensors of any type as they are.
constexpr Definition holding(std::string_view name, Factory make, Arity inputs) {
  return {.name = name, .make = make, .inputs = inputs, .widening = Widening::Never};
}

constexpr Definition kOperators[] = {
    holding("ConcatFromSequence", make<ConcatFromSequence>, 1),
    holding("Optional", make_optional, {0, 1}),
    holding("OptionalGetElement", make_get_element, 1),
    holding("OptionalHasElement", make<OptionalHasElement>, {0, 1}),
    holding("SequenceAt", make<SequenceAt>, 2),
    holding("SequenceConstruct", make<Construct>, {1, kAnyNumber}),
    holding("SequenceEmpty", make<Construct>, 0),
    holding("SequenceErase", make<SequenceErase>, {1, 2}),
    holding("SequenceInsert", make<SequenceInsert>, {2, 3}),
    holding("SequenceLength", make<SequenceLength>, 1),
    holding("SplitToSequence", make<SplitToSequence>, {1, 2}),
};

}  // namespace

std::unique_ptr<Operator> make_container_identity(Setup& setup) {
  return std::make_unique<Pass>(setup, setup.value_type(0));
}

std::span<const Definition> sequence_operators() { return kOperators; }

}  // namespace redshank::ops
