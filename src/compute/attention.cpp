#include "compute/attention.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/cpu.h"

namespace redshank::compute {
namespace {

using kernels::BinaryKind;

// The scores of this many queries and keys fill 24 KB, and so pass through the softmax in L1.
// Every instruction set's tile divides the queries, so split() makes no block longer.
constexpr Index kQueryBlock = 24;
constexpr Index kKeyBlock = 256;

// A run of queries packs every key and value, and its queries and outputs should stay in L2.
constexpr Index kLongestRun = 384;

Index column_unit() { return whole_lines(active_kernels().panel_width); }

Index row_stride(const Layout& layout) {
  return layout.rank() > 0 ? layout.strides[layout.rank() - 2] : 0;
}

template <typename T>
Rows<T> rows_of(T* data, const Layout& layout, Index head, Index first_row) {
  if (data == nullptr) return {};
  return {data + matrix_offset(layout, head) + first_row * row_stride(layout), row_stride(layout)};
}

Index positions_in(const Attention::Memory<Layout>& part) {
  return part.keys.rank() > 0 ? part.keys.shape.back() : 0;
}

/// Whether no earlier matrix of a stack is the same memory as matrix `index`.
bool is_first_to_share(const Layout& layout, Index index) {
  for (std::size_t axis = layout.rank() - 2; axis-- > 0; index /= layout.shape[axis]) {
    if (layout.strides[axis] == 0 && index % layout.shape[axis] != 0) return false;
  }
  return true;
}

/// Copies `count` contiguous vectors to consecutive places.
void stream_vectors(Rows<const float> from, float* to, Index count, Index length) {
  if (from.stride == length) {
    active_kernels().stream({from.data, to, count * length});
    return;
  }
  for (Index i = 0; i < count; ++i)
    std::copy_n(from.data + i * from.stride, length, to + i * length);
}

}  // namespace

/// One run of one head's queries.
class Attention::Task {
 public:
  /// Where a task keeps things in its seat's scratch, in floats.
  struct Scratch {
    explicit Scratch(const Attention& a)
        : values(a.depth_ * a.most_keys_),
          scores(values + a.most_keys_ * round_up(a.width_, column_unit())),
          partial(scores + kQueryBlock * a.most_keys_),
          sums(partial + whole_lines(a.width_)),
          maxima(sums + whole_lines(a.most_queries_)),
          totals(maxima + whole_lines(a.most_queries_)),
          size(totals + whole_lines(a.most_queries_ * a.width_)) {}

    Index values, scores, partial, sums, maxima, totals, size;  // the keys come first
  };

  Task(const Attention& attention, const Operands& operands, Index head, Span run, float* scratch)
      : a_(attention),
        operands_(operands),
        head_(head),
        writes_present_(operands.present.keys != nullptr && run.first == 0 &&
                        is_first_to_share(a_.layouts_.present.keys, head)),
        count_(run.count),
        queries_(rows_of(operands.queries, a_.layouts_.queries, head, run.first)),
        bias_(rows_of(operands.bias, a_.layouts_.bias, head, run.first)),
        keep_(rows_of(operands.keep, a_.layouts_.keep, head, run.first)),
        output_(rows_of(operands.output, a_.layouts_.output, head, run.first)),
        band_(a_.options_.band),
        scratch_(scratch),
        at_(attention) {
    if (operands.lengths != nullptr) {
      const Index member = head / heads_per_member();
      band_ = band_.ending_at(operands.lengths[member], a_.queries_);
      if (operands.offsets != nullptr) band_.offset = operands.offsets[member];
    }
    band_.offset += run.first;
  }

  void run() {
    // A softmax starts as if it had met its sink.
    float maximum = std::numeric_limits<float>::lowest();
    if (a_.options_.has_sink) {
      const float* const sinks = operands_.sinks;
      maximum = std::max(sinks != nullptr ? sinks[head_ % heads_per_member()] : 0, maximum);
    }
    std::fill_n(scratch_ + at_.maxima, count_, maximum);
    std::fill_n(scratch_ + at_.sums, count_, a_.options_.has_sink ? 1.0F : 0.0F);
    if (a_.options_.is_banded) std::fill_n(totals(0).data, count_ * a_.width_, 0.0F);
    add_part(0, 0);
    add_part(1, positions_in(a_.layouts_.parts[0]));
    finish();
  }

 private:
  [[nodiscard]] Index heads_per_member() const { return a_.heads_ / a_.layouts_.output.shape[0]; }
  [[nodiscard]] Rows<float> scores() const { return {scratch_ + at_.scores, a_.most_keys_}; }
  [[nodiscard]] Rows<float> totals(Index query) const {
    return {scratch_ + at_.totals + query * a_.width_, a_.width_};
  }

  /// Whether the totals hold anything before these keys. With a band, any block may be the first.
  [[nodiscard]] bool has_totals(Span keys) const { return keys.first > 0 || a_.options_.is_banded; }

  /// `keys`, as far as the last that any of `queries` sees.
  [[nodiscard]] Span trimmed(Span queries, Span keys) const {
    const Span seen = band_.visible(queries, keys);
    return {keys.first, seen.count > 0 ? seen.first + seen.count - keys.first : 0};
  }

  void add_part(std::size_t part, Index start) {
    const Memory<Layout>& layouts = a_.layouts_.parts[part];
    const Index count = positions_in(layouts);
    if (count == 0) return;

    const Rows<const float> keys = rows_of(operands_.parts[part].keys, layouts.keys, head_, 0);
    const Rows<const float> values =
        rows_of(operands_.parts[part].values, layouts.values, head_, 0);
    const Index key_step = layouts.keys.strides.back();

    const Index blocks = ceil_div(count, kKeyBlock);
    for (Index block = 0; block < blocks; ++block) {
      const Span own = split(count, column_unit(), blocks, block);
      const Matrix k{keys.data + own.first * key_step, a_.depth_, own.count, keys.stride, key_step};
      const Matrix v{values.data + own.first * values.stride, own.count, a_.width_, values.stride,
                     layouts.values.strides.back()};
      if (writes_present_) write_present(start + own.first, k, v);
      add_keys({start + own.first, own.count}, k, v);
    }
  }

  void write_present(Index position, const Matrix& k, const Matrix& v) const {
    const Memory<Layout>& layouts = a_.layouts_.present;
    float* const keys = operands_.present.keys + matrix_offset(layouts.keys, head_);
    float* const values = operands_.present.values + matrix_offset(layouts.values, head_);
    stream_vectors({k.data, k.column_stride}, keys + position * a_.depth_, k.columns, a_.depth_);
    stream_vectors({v.data, v.row_stride}, values + position * a_.width_, v.rows, a_.width_);
  }

  void add_keys(Span all, Matrix k, Matrix v) {
    k.columns = v.rows = trimmed({0, count_}, all).count;
    if (k.columns == 0) return;

    if (is_better_unpacked(a_.queries_, k) && is_better_unpacked(a_.queries_, v)) {
      for (Index query = 0; query < count_; ++query)
        add_unpacked(query, trimmed({query, 1}, all), k, v);
      return;
    }

    const PackedMatrix packed_keys = pack_into(k, scratch_);
    const PackedMatrix packed_values = pack_into(v, scratch_ + at_.values);
    const Index blocks = ceil_div(count_, kQueryBlock);
    for (Index block = 0; block < blocks; ++block) {
      const Span queries = split(count_, a_.query_unit_, blocks, block);
      const Span keys = trimmed(queries, all);
      if (keys.count == 0) continue;

      multiply({.rows = queries.count,
                .columns = keys.count,
                .depth = a_.depth_,
                .a = {queries_.data + queries.first * queries_.stride, queries_.stride},
                .c = scores()},
               packed_keys, 0);
      weigh(queries, keys);
      multiply({.rows = queries.count,
                .columns = a_.width_,
                .depth = keys.count,
                .a = {scores().data, scores().stride},
                .c = totals(queries.first),
                .accumulate = has_totals(keys)},
               packed_values, 0);
    }
  }

  void add_unpacked(Index query, Span keys, Matrix k, Matrix v) {
    if (keys.count == 0) return;
    k.columns = v.rows = keys.count;
    multiply_unpacked(queries_.data + query * queries_.stride, k, scores().data);
    weigh({query, 1}, keys);

    const Rows<float> total = totals(query);
    float* const partial = has_totals(keys) ? scratch_ + at_.partial : total.data;
    multiply_unpacked(scores().data, v, partial);
    if (has_totals(keys))
      active_kernels().zip({BinaryKind::Add, {total.data}, {partial}, total, 1, a_.width_});
  }

  /// Caps and masks a block of scores, and gives the scale that they have yet to take.
  float mask(Span queries, Span keys) {
    const kernels::Table& kernels = active_kernels();
    const Rows<const float> current{scores().data, scores().stride};
    float scale = a_.options_.scale;
    const auto multiply_by = [&](float factor) {
      kernels.zip({BinaryKind::Multiply,
                   {current.data, current.stride},
                   {&factor, 0, true},
                   scores(),
                   queries.count,
                   keys.count});
    };

    if (const float cap = a_.options_.softcap; cap > 0) {
      multiply_by(scale / cap);
      kernels.map({{kernels::UnaryKind::Tanh}, current, scores(), queries.count, keys.count});
      scale = cap;
    }

    if (keep_.data != nullptr) {
      for (Index r = 0; r < queries.count; ++r) {
        const bool* const keep = keep_.data + (queries.first + r) * keep_.stride + keys.first;
        float* const row = scores().data + r * scores().stride;
        const float fill = a_.options_.fill;
        for (Index c = 0; c < keys.count; ++c) row[c] = keep[c] ? row[c] * scale : fill;
      }
      scale = 1;
    }
    if (!a_.options_.is_banded) return scale;

    // Only a positive scale leaves minus infinity as it is.
    if (scale <= 0) multiply_by(std::exchange(scale, 1));
    for (Index r = 0; r < queries.count; ++r)
      band_.hide(queries.first + r, keys, scores().data + r * scores().stride);
    return scale;
  }

  /// Turns a block of scores into weights, and scales the totals so far to match them.
  void weigh(Span queries, Span keys) {
    const kernels::Table& kernels = active_kernels();
    const float scale = mask(queries, keys);

    Rows<const float> bias = bias_;
    if (bias.data != nullptr) bias.data += queries.first * bias.stride + keys.first;

    float decays[kQueryBlock];
    kernels.softmax_block({.scores = scores(),
                           .rows = queries.count,
                           .columns = keys.count,
                           .scale = scale,
                           .bias = bias,
                           .maxima = scratch_ + at_.maxima + queries.first,
                           .sums = scratch_ + at_.sums + queries.first,
                           .decays = decays});
    if (keys.first == 0) return;

    const Rows<float> total = totals(queries.first);
    kernels.zip({BinaryKind::Multiply,
                 {total.data, total.stride},
                 {decays, 1, true},
                 total,
                 queries.count,
                 a_.width_});
  }

  void finish() {
    const float* const sums = scratch_ + at_.sums;
    active_kernels().zip({BinaryKind::Divide,
                          {totals(0).data, a_.width_},
                          {sums, 1, true},
                          output_,
                          count_,
                          a_.width_});

    const Options& options = a_.options_;
    if (!options.zero_if_undefined && !options.is_banded && a_.keys_ > 0) return;
    for (Index query = 0; query < count_; ++query) {
      if (options.zero_if_undefined ? !(sums[query] > 0) : sums[query] == 0)
        std::fill_n(output_.data + query * output_.stride, a_.width_, 0.0F);
    }
  }

  const Attention& a_;
  const Operands& operands_;
  Index head_;
  bool writes_present_;
  Index count_;
  Rows<const float> queries_;
  Rows<const float> bias_;
  Rows<const bool> keep_;
  Rows<float> output_;
  Band band_;
  float* scratch_;
  Scratch at_;
};

Attention::Attention(Layouts layouts, Options options, int threads)
    : layouts_(std::move(layouts)),
      options_(options),
      heads_(checked_product(layouts_.output.shape.slice(0, layouts_.output.rank() - 2))),
      queries_(layouts_.output.shape[layouts_.output.rank() - 2]),
      depth_(layouts_.queries.shape.back()),
      width_(layouts_.output.shape.back()),
      // What a band skips depends on the blocks, so those must not depend on the threads.
      query_unit_(options.is_banded ? kQueryBlock : active_kernels().tile_rows),
      runs_(ceil_div(queries_, kLongestRun)),
      threads_(threads) {
  // With few heads, shorter runs give every thread an equal share.
  while (heads_ * runs_ < 4 * Index{threads} && heads_ * runs_ % threads != 0 &&
         queries_ / (runs_ + 1) >= kQueryBlock) {
    ++runs_;
  }
  most_queries_ = longest_part(queries_, query_unit_, runs_);

  for (const Memory<Layout>& part : layouts_.parts) {
    const Index count = positions_in(part);
    if (count == 0) continue;
    keys_ += count;
    most_keys_ =
        std::max(most_keys_, longest_part(count, column_unit(), ceil_div(count, kKeyBlock)));
  }
}

Index Attention::scratch_bytes() const { return threads_ * Task::Scratch(*this).size * kFloatSize; }

double Attention::flops() const {
  return 2 * static_cast<double>(heads_ * queries_) *
         static_cast<double>(keys_ * (depth_ + width_));
}

void Attention::operator()(const Operands& operands, void* scratch, Crew& crew) const {
  const Index seat_floats = Task::Scratch(*this).size;
  const Index grain = 50'000 / (most_queries_ * keys_ * (depth_ + width_) + 1);

  crew.for_ranges(heads_ * runs_, grain, [&](Index first, Index last, int seat) {
    for (Index index = first; index < last; ++index) {
      const Span run = split(queries_, query_unit_, runs_, index % runs_);
      Task(*this, operands, index / runs_, run, static_cast<float*>(scratch) + seat * seat_floats)
          .run();
    }
  });
}

}  // namespace redshank::compute
