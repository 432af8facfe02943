// Every format is first listed by rows of the product, so that each row is one thread's, and is
// summed in the order in which its values are stored.

#include "compute/sparse_product.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <vector>

#include "base/index.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

constexpr Index kLeastTaskWork = 50'000;

struct Entry {
  Index row;
  Index column;
  Index position;  // among the stored values
};

std::vector<Entry> list_coordinates(const SparseTensor& matrix) {
  const Tensor indices = matrix.indices();
  const std::span<const Index> list = indices.elements<Index>();
  const Index width = matrix.shape()[1];

  std::vector<Entry> entries(indices.shape()[0]);
  for (Index i = 0; i < std::ssize(entries); ++i) {
    entries[i] = indices.shape().size() == 1 ? Entry{list[i] / width, list[i] % width, i}
                                             : Entry{list[2 * i], list[2 * i + 1], i};
  }
  return entries;
}

std::vector<Entry> list_compressed_rows(const SparseTensor& matrix) {
  const std::span<const Index> starts = matrix.row_starts().elements<Index>();
  const std::span<const Index> columns = matrix.indices().elements<Index>();
  if (!starts.empty() && (starts.front() != 0 || starts.back() != std::ssize(columns) ||
                          !std::ranges::is_sorted(starts))) {
    fail(ErrorCode::InvalidArgument,
         "needs the starts of the rows to rise from 0 to the number of values, {}.",
         columns.size());
  }

  std::vector<Entry> entries(columns.size());
  for (Index row = 0; row + 1 < std::ssize(starts); ++row) {
    for (Index i = starts[row]; i < starts[row + 1]; ++i) entries[i] = {row, columns[i], i};
  }
  return entries;
}

std::vector<Entry> list_blocks(const SparseTensor& matrix) {
  const Tensor values = matrix.values();
  const std::span<const std::int32_t> places = matrix.indices().elements<std::int32_t>();
  const Index blocks = std::ssize(places) / 2;

  std::vector<Entry> entries(values.size());
  for (Index i = 0; i < values.size(); ++i) {
    const Index height = values.shape()[0];
    const Index width = values.shape()[1];
    const Index block = i % blocks;
    entries[i] = {checked_multiply(places[block], height) + i / blocks / width,
                  checked_multiply(places[blocks + block], width) + i / blocks % width, i};
  }
  return entries;
}

std::vector<Entry> list_entries(const SparseTensor& matrix) {
  switch (matrix.format()) {
    case SparseTensor::Format::Coordinates: return list_coordinates(matrix);
    case SparseTensor::Format::CompressedRows: return list_compressed_rows(matrix);
    default: return list_blocks(matrix);
  }
}

/// The entries of row r are those in [starts[r], starts[r + 1]).
struct EntriesByRow {
  std::vector<Index> starts;
  std::vector<Entry> entries;
};

EntriesByRow sort_by_row(const SparseTensor& matrix, bool transposed) {
  const Tensor::Sizes shape = matrix.shape();
  std::vector<Entry> entries = list_entries(matrix);
  EntriesByRow sorted{std::vector<Index>(shape[transposed ? 1 : 0] + 1),
                      std::vector<Entry>(entries.size())};

  for (Entry& entry : entries) {
    if (entry.row < 0 || entry.row >= shape[0] || entry.column < 0 || entry.column >= shape[1]) {
      fail(ErrorCode::InvalidArgument, "has a value at ({},{}), outside its sparse matrix of {}.",
           entry.row, entry.column, to_string(shape));
    }
    if (transposed) std::swap(entry.row, entry.column);
    ++sorted.starts[entry.row];
  }

  // Each row's end counts down to its start, as its entries are placed from the last.
  std::partial_sum(sorted.starts.begin(), sorted.starts.end(), sorted.starts.begin());
  for (const Entry& entry : std::views::reverse(entries))
    sorted.entries[--sorted.starts[entry.row]] = entry;
  return sorted;
}

template <typename T>
void multiply_row(std::span<const Entry> entries, const T* values, const T* b, T alpha,
                  std::span<T> out) {
  std::ranges::fill(out, T{0});
  for (const Entry& entry : entries) {
    const T value = values[entry.position];
    const T* const row = b + entry.column * out.size();
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = kAdd(out[i], kMultiply(value, row[i]));
  }
  for (T& sum : out) sum = kMultiply(sum, alpha);
}

}  // namespace

void multiply_sparse(const SparseTensor& a, bool transposed, const Tensor& b, float alpha,
                     const Tensor& out, Crew& crew) {
  if (out.size() == 0) return;
  const EntriesByRow sorted = sort_by_row(a, transposed);
  const std::span<const Entry> entries = sorted.entries;
  const Index rows = out.shape()[0];
  const Index columns = out.shape()[1];
  const Index grain = kLeastTaskWork / columns / (std::ssize(entries) / rows + 1);

  visit_type<kSparseProductTypes>(b.type(), [&]<typename T>(std::type_identity<T>) {
    const T* const values = a.values().elements<T>().data();
    const T* const dense = b.elements<T>().data();
    const std::span<T> sums = out.elements<T>();
    const T factor =
        std::is_integral_v<T> ? static_cast<T>(truncate<Index>(alpha)) : static_cast<T>(alpha);

    crew.for_ranges(rows, grain, [&](Index first, Index last, int) {
      for (Index row = first; row < last; ++row) {
        multiply_row(entries.first(sorted.starts[row + 1]).subspan(sorted.starts[row]), values,
                     dense, factor, sums.subspan(row * columns, columns));
      }
    });
  });
}

}  // namespace redshank::compute
