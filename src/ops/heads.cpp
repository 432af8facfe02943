#include "ops/heads.h"

#include "compute/copy.h"

namespace redshank::ops {
namespace {

class SplitHeads final : public Operator {
 public:
  explicit SplitHeads(Setup& setup)
      : heads_(setup.attributes().get<Index>("heads")),
        side_by_side_(setup.attributes().flag("side_by_side")) {
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    if (side_by_side_) in.require_rank(0, 3);
    in.output(0, shape_by_heads(in, 0, heads_));
  }

  Step bind(Binding& binding) const override {
    binding.view(0, layout_by_heads(binding.input(0), heads_).strides);
    return {};
  }

 private:
  Index heads_;
  bool side_by_side_;
};

class JoinHeads final : public Operator {
 public:
  explicit JoinHeads(Setup& setup) {
    setup.ignore_elements(1);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    const Shape& shape = in.shape(0);
    in.output(0, in.rank(1) == 4 ? shape : Shape{shape[0], shape[2], shape[1] * shape[3]});
  }

  Step bind(Binding& binding) const override {
    const Extents& shape = binding.output_shape(0);
    if (shape.size() == 4) {
      binding.view(0, binding.input(0).strides);
    } else {
      binding.dense_input(0, {0, 2, 1, 3});
      binding.view(0, Layout::dense(shape).strides);
    }
    return {};
  }
};

class RepeatHeads final : public Operator {
 public:
  explicit RepeatHeads(Setup& setup) : element_size_(size_of(setup.type(0))) {
    setup.ignore_elements(1);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    check_head_groups(in, 1, 0);
    Shape shape = in.shape(0);
    shape[1] = in.shape(1)[1];
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    Layout source = binding.input(0);
    const Index group = binding.output_shape(0)[1] / source.shape[1];
    if (group == 1 || source.shape[1] == 1) {
      binding.view(0, source.broadcast_strides(binding.output_shape(0)));
      return {};
    }

    binding.dense_output(0);
    source.shape.insert_at(2, group);
    source.strides.insert_at(2, 0);
    return [copy = compute::Copy(source.shape, source.strides, Layout::dense(source.shape).strides,
                                 element_size_)](const Call& call) {
      copy(call.inputs[0], call.outputs[0], call.crew);
    };
  }

 private:
  std::size_t element_size_;
};

}  // namespace

Dim head_width(const Inference& in, std::size_t i, Index heads) {
  const Dim all = in.shape(i).back();
  if (heads < 1 || is_indivisible(all, heads))
    fail(ErrorCode::InvalidArgument, "cannot split {} into {} heads.", in.describe(i), heads);
  return floor_div(all, heads);
}

Shape shape_by_heads(const Inference& in, std::size_t i, Index heads) {
  in.require_rank(i, 3, 4);
  const Shape& shape = in.shape(i);
  if (shape.size() == 4) return shape;
  if (heads == 0) {
    fail(ErrorCode::InvalidArgument, "needs {} to have rank 4, as no number of heads is given.",
         in.describe(i));
  }
  return {shape[0], heads, shape[1], head_width(in, i, heads)};
}

Layout layout_by_heads(const Layout& layout, Index heads) {
  if (layout.rank() == 4) return layout;
  const auto& [shape, strides] = layout;
  const Index width = shape[2] / heads;
  return {{shape[0], heads, shape[1], width},
          {strides[0], width * strides[2], strides[1], strides[2]}};
}

void check_head_groups(const Inference& in, std::size_t queries, std::size_t shared) {
  const Dim all = in.shape(queries)[1];
  const Dim groups = in.shape(shared)[1];
  if (differ(all, groups) && (groups == 0 || all.number() % groups.number() != 0)) {
    fail(ErrorCode::InvalidArgument, "cannot share the heads of {} equally among those of {}.",
         in.describe(shared), in.describe(queries));
  }
}

std::unique_ptr<Operator> make_split_heads(Setup& setup) { return make<SplitHeads>(setup); }
std::unique_ptr<Operator> make_join_heads(Setup& setup) { return make<JoinHeads>(setup); }
std::unique_ptr<Operator> make_repeat_heads(Setup& setup) { return make<RepeatHeads>(setup); }

}  // namespace redshank::ops
