#include "compute/nonzero.h"

#include <algorithm>
#include <complex>
#include <numeric>
#include <vector>

#include "base/buffer.h"
#include "base/layout.h"
#include "compute/convert.h"

namespace redshank::compute {
namespace {

constexpr Index kPiece = 16384;

template <typename T>
void flag_unequal(const void* elements, T zero, std::span<std::uint8_t> flags) {
  const T* const first = static_cast<const T*>(elements);
  std::transform(first, first + flags.size(), flags.begin(), [=](T x) { return x != zero; });
}

void flag_nonzero(ElementType type, const void* elements, std::span<std::uint8_t> flags) {
  switch (type) {
    case ElementType::String: flag_unequal(elements, std::string_view(), flags); break;
    case ElementType::Complex64: flag_unequal(elements, std::complex<float>(), flags); break;
    case ElementType::Complex128: flag_unequal(elements, std::complex<double>(), flags); break;
    default: convert(type, elements, ElementType::Bool, flags.data(), std::ssize(flags)); break;
  }
}

/// Writes a column of `out` for each flag that is set. flags[0] is element `first` of `shape`.
void write_coordinates(std::span<const std::uint8_t> flags, Index first,
                       std::span<const Index> shape, Index* out, Index row_stride) {
  // Listing the places first takes no branch, which a mask would often mispredict.
  std::uint16_t places[kPiece];
  Index count = 0;
  for (Index i = 0; i < std::ssize(flags); ++i) {
    places[count] = i;
    count += flags[i] != 0 ? 1 : 0;
  }

  // All that lie in one row of the tensor share their other coordinates.
  const Index last_axis = std::ssize(shape) - 1;
  const Index width = shape.back();
  Index* const columns = out + last_axis * row_stride;
  for (Index i = 0; i < count;) {
    const Index begin = i;
    Index row = (first + places[i]) / width;
    const Index start = row * width - first;
    for (; i < count && places[i] - start < width; ++i) columns[i] = places[i] - start;
    for (Index axis = last_axis - 1; axis >= 0; row /= shape[axis--])
      std::fill_n(out + axis * row_stride + begin, i - begin, row % shape[axis]);
  }
}

}  // namespace

Tensor find_nonzero(const Tensor& tensor, Crew& crew) {
  const Index size = tensor.size();
  const Index pieces = ceil_div(size, kPiece);
  const Buffer buffer(size);
  const auto flags_of = [&](Index piece) {
    return std::span(buffer.as<std::uint8_t>() + piece * kPiece,
                     std::min(kPiece, size - piece * kPiece));
  };

  // starts[p] becomes the number found before piece p.
  std::vector<Index> starts(pieces + 1, 0);
  crew.for_each(pieces, [&](Index piece, int) {
    const std::span<std::uint8_t> flags = flags_of(piece);
    flag_nonzero(tensor.type(), element_at(tensor.data(), tensor.type(), piece * kPiece), flags);

    std::uint16_t count = 0;
    for (const std::uint8_t flag : flags) count += flag != 0 ? 1 : 0;
    starts[piece + 1] = count;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  const Index found = starts.back();
  Tensor output = Tensor::allocate(ElementType::Int64, Extents{std::ssize(tensor.shape()), found});
  crew.for_each(output.size() > 0 ? pieces : 0, [&](Index piece, int) {
    if (starts[piece] == starts[piece + 1]) return;
    write_coordinates(flags_of(piece), piece * kPiece, tensor.shape(),
                      static_cast<Index*>(output.data()) + starts[piece], found);
  });
  return output;
}

}  // namespace redshank::compute
