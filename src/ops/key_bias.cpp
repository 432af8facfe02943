#include "ops/key_bias.h"

#include <algorithm>
#include <cstdint>
#include <limits>

namespace redshank::ops {
namespace {

class KeyBias final : public Operator {
 public:
  explicit KeyBias(Setup& setup)
      : fill_(setup.attributes().get<float>("fill")), causal_(setup.attributes().flag("causal")) {
    for (const std::size_t i : {kQueryShape, kKeyShape, kPastShape}) setup.shape_input(i);
    setup.output(0, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    const auto size = [&](std::size_t i, std::size_t axis) {
      if (!in.has_input(i)) return Dim(0);
      const std::optional<Shape> shape = in.elements(i);
      return shape ? (*shape)[axis] : Dim::unknown();
    };
    const Dim batch = size(kQueryShape, 0);
    const Dim queries = size(kQueryShape, 2);
    const Dim keys = size(kPastShape, 2) + size(kKeyShape, 2);

    if (in.has_input(kMask) && !fits(in.shape(kMask), batch, queries, keys)) {
      fail(ErrorCode::InvalidArgument,
           "cannot apply the mask {} where the batch, the queries and the keys number {}.",
           in.describe(kMask), to_string(Shape{batch, queries, keys}));
    }
    const bool by_query = causal_ || (in.has_input(kMask) && in.rank(kMask) == 3);
    in.output(0, {batch, 1, by_query ? queries : 1, keys});
  }

  Step bind(Binding& binding) const override {
    const Extents& shape = binding.dense_output(0).shape;
    const Sizes sizes{shape[0], shape[2], shape[3],
                      binding.has_input(kPastShape) ? binding.integers(kPastShape)[2] : 0};
    const Form form =
        binding.has_input(kMask) ? form_of(binding.dense_input(kMask).shape, sizes) : Form::None;

    return [=, this](const Call& call) {
      constexpr Index kScoresPerTask = 16384;
      const auto* const mask = call.input<std::int32_t>(kMask);
      if (form == Form::Ends || form == Form::EndsAndStarts) check_ends(mask, sizes.batch);

      call.crew.for_ranges(sizes.batch * sizes.rows, kScoresPerTask / sizes.keys,
                           [&](Index first, Index last, int) {
                             for (Index row = first; row < last; ++row)
                               write_row(form, mask, sizes, row, call.output<float>(0));
                           });
    };
  }

 private:
  enum Input : std::size_t { kQueryShape, kKeyShape, kPastShape, kMask };
  enum class Form { None, Ends, EndsAndStarts, ByKey, ByQueryAndKey };

  struct Sizes {
    Index batch;
    Index rows;  // for each member of the batch
    Index keys;
    Index past;
  };

  static bool fits(const Shape& mask, Dim batch, Dim queries, Dim keys) {
    const auto is = [&](const Shape& wanted) { return !shapes_differ(mask, wanted); };
    return is({batch}) || is({batch * 2}) || is({batch * 3 + 2}) || is({batch, keys}) ||
           is({batch, queries, keys}) || is({batch, 1}) || is({1, 1});
  }

  static Form form_of(const Extents& mask, const Sizes& sizes) {
    if (mask.size() == 1) return mask[0] == 2 * sizes.batch ? Form::EndsAndStarts : Form::Ends;
    if (mask.size() == 2) return mask[1] == 1 ? Form::None : Form::ByKey;
    return Form::ByQueryAndKey;
  }

  static void check_ends(const std::int32_t* ends, Index batch) {
    if (const std::int32_t least = *std::min_element(ends, ends + batch); least < 0)
      fail(ErrorCode::InvalidArgument, "has a mask that gives the negative length {}.", least);
  }

  void write_row(Form form, const std::int32_t* mask, const Sizes& sizes, Index row,
                 float* output) const {
    const Index member = row / sizes.rows;
    const Index query = row % sizes.rows;
    float* const bias = output + row * sizes.keys;

    if (form == Form::ByKey || form == Form::ByQueryAndKey) {
      const std::int32_t* const seen = mask + (form == Form::ByKey ? member : row) * sizes.keys;
      for (Index key = 0; key < sizes.keys; ++key) bias[key] = seen[key] > 0 ? 0 : fill_;
    } else {
      const Index start = form == Form::EndsAndStarts ? mask[sizes.batch + member] : 0;
      const Index end = form == Form::None ? sizes.keys : mask[member];
      for (Index key = 0; key < sizes.keys; ++key)
        bias[key] = key >= start && key < end ? 0 : fill_;
    }

    if (causal_ && query + 1 < sizes.rows) {
      std::fill(bias + std::min(sizes.past + query + 1, sizes.keys), bias + sizes.keys,
                -std::numeric_limits<float>::infinity());
    }
  }

  float fill_;
  bool causal_;
};

}  // namespace

std::unique_ptr<Operator> make_key_bias(Setup& setup) { return make<KeyBias>(setup); }

}  // namespace redshank::ops
