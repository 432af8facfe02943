// Operators that build a tensor from blocks of their inputs.

#include <vector>

#include "compute/copy.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

/// A step that copies input 0 to output 0.
Step copy_step(const compute::Copy& copy) {
  return [copy](const Call& call) { copy(call.inputs[0], call.outputs[0], call.crew); };
}

class Concat final : public Operator {
 public:
  explicit Concat(Setup& setup) : axis_(setup.attributes().get<Index>("axis")) {
    const ElementType type = setup.common_type(0, setup.input_count());
    element_size_ = static_cast<Index>(size_of(type));
    setup.output(0, type);
  }

  void infer(Inference& in) const override {
    const std::size_t joined = resolve_axis(axis_, in.rank(0));
    Shape shape = in.shape(0);
    for (std::size_t i = 1; i < in.input_count(); ++i) {
      const auto refuse = [&] {
        fail(ErrorCode::InvalidArgument, "cannot join {} to {} on axis {}.", in.describe(i),
             to_string(shape), joined);
      };

      const Shape& next = in.shape(i);
      if (next.size() != shape.size()) refuse();
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (axis == joined) continue;
        if (differ(shape[axis], next[axis])) refuse();
        // Each of a decoder's caches has its own symbols. Were those to prevail over the ones of
        // the new keys, sizes would grow more involved with every layer.
        if (next[axis].is_number() || (!shape[axis].is_number() && !next[axis].is_unknown()))
          shape[axis] = next[axis];
      }
      shape[joined] = shape[joined] + next[joined];
    }
    in.output(0, shape);
    if (joined == 0 && in.tracks_elements()) track_elements(in);
  }

  Step bind(Binding& binding) const override {
    const std::size_t joined = resolve_axis(axis_, binding.output_shape(0).size());
    std::size_t largest = 0;
    for (std::size_t i = 1; i < binding.inputs.size(); ++i) {
      if (binding.input_shape(i)[joined] > binding.input_shape(largest)[joined]) largest = i;
    }
    const Layout& output = binding.strided_output(0, binding.input(largest).order());

    std::vector<Part> parts;
    parts.reserve(binding.inputs.size());
    Index position = 0;
    for (std::size_t i = 0; i < binding.inputs.size(); ++i) {
      const Layout& input = binding.input(i);
      if (input.shape[joined] == 0) continue;
      parts.push_back(
          {.copy = compute::Copy(input.shape, input.strides, output.strides, element_size_),
           .input = i,
           .offset = position * output.strides[joined] * element_size_,
           .same_strides = has_strides(input, output.strides)});
      position += input.shape[joined];
    }

    return [parts = std::move(parts)](const Call& call) {
      for (const Part& part : parts) {
        const void* const from = call.inputs[part.input];
        void* const to = call.output<std::byte>(0) + part.offset;
        const bool written_in_place = from == to && part.same_strides;
        if (!written_in_place) part.copy(from, to, call.crew);
      }
    };
  }

  [[nodiscard]] std::optional<std::size_t> joining_axis(std::size_t rank) const override {
    return resolve_axis(axis_, rank);
  }

 private:
  struct Part {
    compute::Copy copy;
    std::size_t input;
    Index offset;  // in bytes
    bool same_strides;
  };

  static bool has_strides(const Layout& layout, const Extents& strides) {
    for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
      if (layout.shape[axis] > 1 && layout.strides[axis] != strides[axis]) return false;
    }
    return true;
  }

  static void track_elements(Inference& in) {
    Shape elements;
    for (std::size_t i = 0; i < in.input_count(); ++i) {
      const std::optional<Shape> part = in.elements(i);
      if (!part) return;
      elements.append(*part);
    }
    in.output_elements(0, elements);
  }

  Index axis_;
  Index element_size_;
};

class Tile final : public Operator {
 public:
  explicit Tile(Setup& setup) : element_size_(size_of(setup.type(0))) {
    setup.shape_input(1);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    Shape shape = in.shape(0);
    in.require_shape(1, {std::ssize(shape)});
    const Shape repeats = in.elements(1).value_or(Shape(shape.size(), Dim::unknown()));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (below(repeats[axis], 0)) {
        fail(ErrorCode::InvalidArgument, "cannot repeat {} {} times.", in.describe(0),
             to_string(repeats));
      }
      shape[axis] = shape[axis] * repeats[axis];
    }
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    const Layout& input = binding.input(0);
    const Layout& output = binding.strided_output(0, input.order());

    // Each axis becomes two: which repeat, and where within it.
    Extents shape;
    Extents from;
    Extents to;
    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
      const Index extent = input.shape[axis];
      shape.append(Extents{output.shape[axis] / extent, extent});
      from.append(Extents{0, input.strides[axis]});
      to.append(Extents{extent * output.strides[axis], output.strides[axis]});
    }
    return copy_step({shape, from, to, element_size_});
  }

 private:
  std::size_t element_size_;
};

enum class Towards { Space, Depth };

/// Moves square blocks of pixels between a deep image, (n, c*b*b, h, w), and a wide one,
/// (n, c, h*b, w*b).
class MoveBlocks final : public Operator {
 public:
  MoveBlocks(Setup& setup, Towards towards)
      : towards_(towards),
        block_(setup.attributes().get<Index>("blocksize")),
        element_size_(size_of(setup.type(0))),
        channels_outermost_(setup.choice("mode", {"DCR", "CRD"}) == 1) {
    if (block_ < 1) fail(ErrorCode::InvalidGraph, "has a block size of {}.", block_);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 4);
    const auto divide = [&](Dim dim, Dim divisor) {
      if (is_indivisible(dim, divisor)) {
        fail(ErrorCode::InvalidArgument, "cannot divide {} into blocks of {}.", in.describe(0),
             block_);
      }
      return floor_div(dim, divisor);
    };

    const Shape& x = in.shape(0);
    const Dim area = Dim(block_) * block_;
    if (towards_ == Towards::Space) {
      in.output(0, {x[0], divide(x[1], area), x[2] * block_, x[3] * block_});
    } else {
      in.output(0, {x[0], x[1] * area, divide(x[2], block_), divide(x[3], block_)});
    }
  }

  Step bind(Binding& binding) const override {
    const Layout& input = binding.input(0);
    const Layout& output = binding.strided_output(0, input.order());
    const Layout& deep = towards_ == Towards::Space ? input : output;
    const Layout& wide = towards_ == Towards::Space ? output : input;

    // Both are seen as (n, c, h, row in the block, w, column in the block).
    const Index channels = wide.shape[1];
    const Extents shape{deep.shape[0], channels, deep.shape[2], block_, deep.shape[3], block_};
    const Extents& w = wide.strides;
    const Extents wide_strides{w[0], w[1], w[2] * block_, w[2], w[3] * block_, w[3]};
    const Extents& d = deep.strides;
    const Index channel = channels_outermost_ ? d[1] * block_ * block_ : d[1];
    const Index column = channels_outermost_ ? d[1] : d[1] * channels;
    const Extents deep_strides{d[0], channel, d[2], column * block_, d[3], column};

    if (towards_ == Towards::Space)
      return copy_step({shape, deep_strides, wide_strides, element_size_});
    return copy_step({shape, wide_strides, deep_strides, element_size_});
  }

 private:
  Towards towards_;
  Index block_;
  std::size_t element_size_;
  bool channels_outermost_;
};

/// Before opset 4, the axis could be left out.
void state_axis(Graph& /*graph*/, Node& node) {
  if (node.opset < 4) node.attributes.set("axis", node.attributes.get<Index>("axis", 1));
}

constexpr Definition kOperators[] = {
    {.name = "Concat", .make = make<Concat>, .inputs = {1, kAnyNumber}, .upgrade = state_axis},
    {.name = "DepthToSpace", .make = make<MoveBlocks, Towards::Space>},
    {.name = "SpaceToDepth", .make = make<MoveBlocks, Towards::Depth>},
    {.name = "Tile", .make = make<Tile>, .inputs = 2, .since = 6},
};

}  // namespace

std::span<const Definition> join_operators() { return kOperators; }

}  // namespace redshank::ops
