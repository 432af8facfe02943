#include "gpu/attention.h"

#include <algorithm>

#include "gpu/lines.h"
#include "gpu/product.h"
#include "gpu/walk.h"

namespace redshank::gpu {
namespace {

using compute::Attention;

constexpr Index kFloat = sizeof(float);

// Enough to keep any device busy.
constexpr Index kMostScoreBytes = Index{32} << 20;

/// A dense layout, but for rows that are padded to whole vectors.
Layout padded(const Extents& shape) {
  Extents room = shape;
  room.back() = round_up(room.back(), 4);
  return {shape, Layout::dense(room).strides};
}

Index bytes_of_padded(const Extents& shape) {
  return checked_multiply(checked_product(shape.slice(0, shape.size() - 1)),
                          round_up(shape.back(), 4) * kFloat);
}

/// The right side of a product: where it is, if its rows are contiguous, or else a copy.
struct RightSide {
  RightSide(Context& context, Layout given, const void* elements)
      : layout(std::move(given)), data(elements) {
    if (layout.shape.back() <= 1 || layout.strides.back() == 1) return;

    // Heads that share a matrix go on sharing it.
    Extents distinct = layout.shape;
    for (std::size_t axis = 0; axis + 2 < distinct.size(); ++axis) {
      if (layout.strides[axis] == 0) distinct[axis] = 1;
    }
    const Layout target = padded(distinct);
    copy = context.allocate(bytes_of_padded(distinct));
    context.copy({distinct, data, layout.strides, copy.get(), target.strides, sizeof(float)});
    layout.strides = target.broadcast_strides(layout.shape);
    data = copy.get();
  }

  Layout layout;
  const void* data;
  std::shared_ptr<std::byte> copy;
};

void multiply_by(Context& context, Product product, const void* a, const RightSide& b,
                 const void* c) {
  product.a.data = a;
  product.b.data = b.data;
  product.b.padded = b.copy != nullptr;
  product.c.data = c;
  multiply(context, product);
}

/// Keys and values beyond the band's end are not read, so they may hold anything.
void attend_alike(Context& context, const Attention::Layouts& layouts,
                  const Attention::Options& options, const Attention::Operands& operands) {
  const std::size_t axis = layouts.output.rank() - 2;
  const Index queries = layouts.output.shape[axis];
  Attention::Memory<Layout> seen = layouts.parts[0];
  const Index positions = std::min(
      seen.values.shape[axis], options.is_banded ? options.band.end : compute::Band::kUnbounded);
  seen.keys.shape.back() = seen.values.shape[axis] = positions;
  const RightSide keys(context, seen.keys, operands.parts[0].keys);
  const RightSide values(context, seen.values, operands.parts[0].values);

  Extents shape = layouts.output.shape;
  shape[axis] = 1;
  shape.back() = positions;
  const Index most_bytes = std::min(kMostScoreBytes, context.limits().buffer_bytes);
  const Index run =
      std::clamp<Index>(most_bytes / std::max<Index>(bytes_of_padded(shape), 1), 1, queries);
  const auto memory = context.allocate(run * bytes_of_padded(shape));

  for (Index first = 0; first < queries; first += run) {
    const auto from_first = [&](const auto* data, const Layout& layout) {
      return data != nullptr ? Strided{data + first * layout.strides[axis], layout.strides}
                             : Strided{};
    };
    shape[axis] = std::min(run, queries - first);
    const Layout scores = padded(shape);
    const Strided held{memory.get(), scores.strides};
    Layout asking = layouts.queries;
    Layout output = layouts.output;
    asking.shape[axis] = output.shape[axis] = shape[axis];

    if (positions > 0) {
      Product product = stacked_product(asking, keys.layout, scores);
      product.scale = options.scale;
      product.c.padded = true;
      multiply_by(context, product, from_first(operands.queries, asking).data, keys, memory.get());
    }

    if (options.is_banded || options.softcap > 0 || operands.bias != nullptr ||
        operands.keep != nullptr) {
      Attention::Options own = options;
      own.band.offset += first;
      mask_scores(context, {shape, held, held, from_first(operands.bias, layouts.bias),
                            from_first(operands.keep, layouts.keep), own});
    }
    const compute::Lines rows{checked_product(shape.slice(0, axis + 1)), positions, 1,
                              round_up(positions, 4)};
    softmax(context, {false, options.zero_if_undefined, options.is_banded}, rows, memory.get(),
            rows, memory.get());

    Product product = stacked_product(scores, values.layout, output);
    product.a.padded = true;
    multiply_by(context, product, memory.get(), values, from_first(operands.output, output).data);
  }
}

}  // namespace

void attend(Context& context, const Attention::Layouts& layouts, const Attention::Options& options,
            const Attention::Operands& operands) {
  if (operands.lengths == nullptr) {
    attend_alike(context, layouts, options, operands);
    return;
  }

  // Each member of the batch has a band of its own.
  for (Index member = 0; member < layouts.output.shape[0]; ++member) {
    Attention::Layouts own = layouts;
    Attention::Operands at = operands;
    const auto select = [&](Layout& layout, auto*& data) {
      if (data == nullptr) return;
      layout.shape[0] = 1;
      data += member * layout.strides[0];
    };
    select(own.queries, at.queries);
    select(own.output, at.output);
    select(own.bias, at.bias);
    select(own.keep, at.keep);
    select(own.parts[0].keys, at.parts[0].keys);
    select(own.parts[0].values, at.parts[0].values);

    Attention::Options banded = options;
    banded.band =
        options.band.ending_at(operands.lengths[member], own.output.shape[own.output.rank() - 2]);
    attend_alike(context, own, banded, at);
  }
}

void mask_scores(Context& context, const ScoreMask& mask) {
  const std::size_t rank = mask.shape.size();
  const Attention::Options& options = mask.options;
  const compute::Band band = options.is_banded ? options.band : compute::Band{};
  const auto bounded = [](Index reach) { return std::min(reach, Index{1} << 30); };

  Launch launch{"mask"};
  launch.write("y", const_cast<void*>(mask.out.data)).read("x", mask.in.data);
  launch.define("HAS_BIAS", mask.bias.data != nullptr)
      .define("HAS_KEEP", mask.keep.data != nullptr);
  if (mask.bias.data != nullptr) launch.read("bias", mask.bias.data);
  if (mask.keep.data != nullptr) launch.read("keep", mask.keep.data, Element::UInt8);

  launch.integer("band_before", bounded(band.before))
      .integer("band_after", bounded(band.after))
      .integer("band_offset", band.offset)
      .integer("band_end", bounded(band.end))
      .real("softcap", options.softcap)
      .real("fill", options.fill);

  const auto strides = [&](const Strided& array) {
    return array.data != nullptr ? array.strides : Extents(rank, 0);
  };
  Walk(mask.shape, {mask.out.strides, mask.in.strides, strides(mask.bias), strides(mask.keep),
                    Walk::counter(rank, rank - 1), Walk::counter(rank, rank - 2)})
      .run(context, std::move(launch));
}

}  // namespace redshank::gpu
