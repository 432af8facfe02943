#include "compute/cached_attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/buffer.h"
#include "base/cpu.h"
#include "compute/cache_head.h"
#include "compute/convert.h"
#include "compute/rotation.h"
#include "kernels/decoder.h"

namespace redshank::compute {
namespace {

// Up to this many tokens, packing the keys and values costs more than it saves.
constexpr Index kFewTokens = 8;

constexpr Index kKeyBlock = 256;

// A shorter chunk would spend its time on starting and merging. The number of chunks may not depend
// on the threads, so it is even: two threads then have equal shares of any number of heads.
constexpr Index kShortestChunk = 32;
constexpr Index kMostChunks = 16;

// Less is over before another thread could help.
constexpr Index kElementsPerTask = 8192;
constexpr Index kProductsPerTask = 16384;

constexpr std::size_t kKeys = 0;
constexpr std::size_t kValues = 1;

constexpr float kLowest = std::numeric_limits<float>::lowest();

/// One member of the batch.
struct Sequence {
  Index position;  // of the first token
  Index count;     // of tokens that are not padding
  CacheChange change;
  Band band;  // over the rows that `change` numbers
};

Index bytes_of(std::initializer_list<Index> factors) {
  return round_up(checked_product({factors.begin(), factors.size()}), kCacheLine);
}

}  // namespace

/// One call. A `head` is one of the cache's, numbered through the batch.
class CachedAttention::Run {
 public:
  Run(const CachedAttention& attention, const Operands& operands, void* scratch)
      : a_(attention),
        options_(attention.options_),
        sizes_(attention.sizes_),
        operands_(operands),
        scratch_(static_cast<std::byte*>(scratch)),
        heads_(sizes_.batch * options_.cache_heads),
        rows_(sizes_.tokens * a_.group_),
        row_bytes_(sizes_.depth * static_cast<Index>(redshank::size_of(options_.cache_type))) {}

  void run(Crew& crew) const {
    for (Index member = 0; member < sizes_.batch; ++member) {
      sequences()[member] = read_sequence(member);
      if (sizes_.pairs > 0) find_angles(member);
    }

    const Index width = (options_.heads + 2 * options_.cache_heads) * sizes_.depth;
    for_items(crew, sizes_.batch * sizes_.tokens, kElementsPerTask / width,
              [&](Index token, int seat) { take_token(token, seat); });
    a_.has_few_tokens() ? attend_by_chunks(crew) : attend_by_tiles(crew);
  }

 private:
  /// What a task makes of its chunk, for each row of queries.
  struct Partial {
    Rows<float> totals;
    float* maxima;
    float* sums;
  };

  template <typename Task>
  static void for_items(Crew& crew, Index count, Index grain, const Task& task) {
    crew.for_ranges(count, grain, [&](Index first, Index last, int seat) {
      for (Index item = first; item < last; ++item) task(item, seat);
    });
  }

  template <typename T>
  [[nodiscard]] T* at(Index offset) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }
  [[nodiscard]] Sequence* sequences() const { return at<Sequence>(0); }
  [[nodiscard]] const Sequence& sequence_of(Index head) const {
    return sequences()[head / options_.cache_heads];
  }
  [[nodiscard]] float* seat_floats(int seat) const {
    return at<float>(a_.at_.seats) + seat * a_.seat_floats_;
  }

  /// A row for each token, and within that for each head of the group.
  [[nodiscard]] float* queries(Index head) const {
    return at<float>(a_.at_.queries) + head * rows_ * sizes_.depth;
  }
  [[nodiscard]] std::byte* added(std::size_t part, Index head) const {
    return scratch_ + a_.at_.added + (2 * head + Index(part)) * sizes_.tokens * row_bytes_;
  }
  [[nodiscard]] CacheHead cache(std::size_t part, Index head) const {
    const auto* const past = static_cast<const std::byte*>(operands_.past[part]);
    auto* const present = static_cast<std::byte*>(operands_.present[part]);
    const Index present_offset = present != nullptr ? head * sizes_.present_rows * row_bytes_ : 0;
    return {options_.cache_type,
            sizes_.depth,
            {past + head * sizes_.past_rows * row_bytes_, added(part, head),
             present + present_offset, sizes_.present_rows},
            sequence_of(head).change};
  }

  [[nodiscard]] bool is_first_prompt() const {
    return sizes_.tokens == sizes_.total && operands_.counts == nullptr;
  }

  /// How many rows the cache holds of a sequence of this length.
  [[nodiscard]] Index resident(Index length) const {
    const Index capacity = sizes_.past_rows;
    if (!options_.evicts || length <= capacity) return length;
    return length - round_up(length - capacity, capacity - options_.window + 1);
  }

  [[nodiscard]] Sequence read_sequence(Index member) const {
    const Index length = Index{operands_.last_positions[member]} + 1;
    const bool may_be_padded = is_first_prompt() || operands_.counts != nullptr;
    const Index least = may_be_padded ? 1 : std::max<Index>(sizes_.tokens, 1);
    if (length < least || length > sizes_.total) {
      fail(ErrorCode::InvalidArgument,
           "has {} as seqlens_k[{}], but needs {} to {} for {} tokens and a total length of {}.",
           length - 1, member, least - 1, sizes_.total - 1, sizes_.tokens, sizes_.total);
    }

    const Index most = std::min(sizes_.tokens, length);
    const Index count = operands_.counts != nullptr ? operands_.counts[member] : most;
    if (count < 0 || count > most) {
      fail(ErrorCode::InvalidArgument, "has {} as query_seqlens[{}], but needs 0 to {}.", count,
           member, most);
    }

    const Index position = length - count;
    const Index before = resident(position);
    const Index held = sizes_.appends ? before : length;
    if (held > sizes_.past_rows) {
      fail(ErrorCode::InvalidArgument,
           "has {} as seqlens_k[{}], which needs a past of {} positions, but it has {}.",
           length - 1, member, held, sizes_.past_rows);
    }

    // A first prompt's padding enters the cache too, where later tokens overwrite it.
    const Index rows = is_first_prompt() && !options_.evicts ? sizes_.tokens : count;
    return {.position = position,
            .count = count,
            .change = {.held = held,
                       .added = sizes_.appends ? rows : 0,
                       .dropped = before + count - resident(length)},
            .band = a_.band(before, before + count)};
  }

  /// Finds each token's row of the cosines and sines.
  void find_angles(Index member) const {
    const Sequence& sequence = sequences()[member];
    const Index* const given = operands_.positions;
    Index* const rows = at<Index>(a_.at_.angles) + member * sizes_.tokens;

    for (Index token = 0; token < sizes_.tokens; ++token) {
      Index row = sequence.position + token;
      if (given != nullptr)
        row =
            is_first_prompt() ? checked_add(*given, token) : given[member * sizes_.tokens + token];
      if (token >= sequence.count) row = std::max<Index>(std::min(row, sizes_.table_rows - 1), 0);
      check_position(row, sizes_.table_rows);
      rows[token] = row;
    }
  }

  /// Rotates a token's queries and keys, and gives its keys and values the cache's type.
  void take_token(Index index, int seat) const {
    const Index depth = sizes_.depth;
    const Index token = index % sizes_.tokens;
    const Index first_head = index / sizes_.tokens * options_.cache_heads;
    const Index angle = sizes_.pairs > 0 ? at<Index>(a_.at_.angles)[index] * sizes_.pairs : 0;
    const Angles angles{operands_.cosines + angle, operands_.sines + angle, sizes_.pairs,
                        options_.interleaved};
    const auto head_in = [&](Rows<const float> rows, Index head) {
      return rows.data + index * rows.stride + head * depth;
    };

    for (Index own = 0; own < options_.cache_heads; ++own) {
      float* const group = queries(first_head + own) + token * a_.group_ * depth;
      for (Index i = 0; i < a_.group_; ++i)
        angles.turn(head_in(operands_.queries, own * a_.group_ + i), group + i * depth, depth);
      if (!sizes_.appends) continue;

      const auto store = [&](std::size_t part, const float* row) {
        convert(ElementType::Float32, row, options_.cache_type,
                added(part, first_head + own) + token * row_bytes_, depth);
      };
      angles.turn(head_in(operands_.added[kKeys], own), seat_floats(seat), depth);
      store(kKeys, seat_floats(seat));
      store(kValues, head_in(operands_.added[kValues], own));
    }
  }

  // Many tokens.

  /// Keys and values are joined in float32, as (2, heads, most keys, depth).
  void attend_by_tiles(Crew& crew) const {
    const Index head_floats = a_.most_keys_ * sizes_.depth;
    auto* const joined = at<float>(a_.at_.rest);
    for_items(crew, 2 * heads_, kElementsPerTask / head_floats, [&](Index item, int) {
      const CacheHead head = cache(item < heads_ ? kKeys : kValues, item % heads_);
      head.join(joined + item * head_floats);
      head.write_present();
    });

    SmallVector<Index> ends;
    SmallVector<Index> offsets;
    for (const Sequence& sequence : std::span(sequences(), sizes_.batch)) {
      ends.push_back(sequence.band.end);
      offsets.push_back(sequence.band.offset);
    }
    a_.tiled_attention()({.queries = queries(0),
                          .output = operands_.output,
                          .bias = operands_.bias,
                          .keep = nullptr,
                          .parts = {{{joined, joined + heads_ * head_floats}}},
                          .present = {},
                          .lengths = ends.data(),
                          .offsets = offsets.data(),
                          .sinks = operands_.sinks},
                         scratch_ + a_.at_.attention, crew);
  }

  // Few tokens.

  [[nodiscard]] Partial partial(Index head, Index chunk) const {
    float* const totals = at<float>(a_.at_.rest) + (head * a_.chunks_ + chunk) * a_.chunk_floats_;
    float* const maxima = totals + rows_ * sizes_.depth;
    return {{totals, sizes_.depth}, maxima, maxima + rows_};
  }

  [[nodiscard]] Span visible(const Sequence& sequence) const {
    return sequence.band.visible({0, sizes_.tokens}, {0, sequence.band.end});
  }

  void attend_by_chunks(Crew& crew) const {
    const Index products = (rows_ + 1) * a_.most_seen() * sizes_.depth / a_.chunks_;
    for_items(crew, heads_ * a_.chunks_, kProductsPerTask / (products + 1),
              [&](Index item, int seat) { attend(item / a_.chunks_, item % a_.chunks_, seat); });

    // Rows that no query sees, and those beyond the end, are still to be written.
    const bool writes_much = options_.evicts || operands_.present[kKeys] != operands_.past[kKeys];
    const Index unseen = writes_much ? std::max<Index>(sizes_.present_rows - a_.most_seen(), 0) : 0;
    const Index elements = (rows_ * a_.chunks_ + 2 * unseen) * sizes_.depth;
    for_items(crew, heads_, kElementsPerTask / (elements + 1), [&](Index head, int) {
      for (Index row = 0; row < rows_; ++row) merge_chunks(head, row);
      for (const std::size_t part : {kKeys, kValues})
        cache(part, head).write_present(visible(sequence_of(head)));
    });
  }

  void attend(Index head, Index chunk, int seat) const {
    const kernels::DecoderTable& kernels = *active_kernels().decoder;
    const Partial result = partial(head, chunk);
    std::fill_n(result.totals.data, rows_ * sizes_.depth, 0.0F);
    std::fill_n(result.maxima, rows_, kLowest);
    std::fill_n(result.sums, rows_, 0.0F);

    const Span all = visible(sequence_of(head));
    const Span own = split(all.count, 1, a_.chunks_, chunk);
    const float factor = a_.scale() / (options_.softcap > 0 ? options_.softcap : 1);
    float* const scores = seat_floats(seat);
    float* const decays = scores + rows_ * kKeyBlock;

    for (Index done = 0; done < own.count; done += kKeyBlock) {
      const Span keys{all.first + own.first + done, std::min(kKeyBlock, own.count - done)};
      cache(kKeys, head).read(keys, [&](const kernels::CachedRows& rows, Index column) {
        kernels.score_keys(
            {{queries(head), sizes_.depth}, rows_, rows, factor, {scores + column, kKeyBlock}});
      });

      for (Index token = 0; token < sizes_.tokens; ++token)
        weigh(head, token, keys, scores, decays, result);
      if (done > 0) {
        active_kernels().zip({kernels::BinaryKind::Multiply,
                              {result.totals.data, sizes_.depth},
                              {decays, 1, true},
                              result.totals,
                              rows_,
                              sizes_.depth});
      }

      cache(kValues, head).read(keys, [&](const kernels::CachedRows& rows, Index column) {
        kernels.mix_values({{scores + column, kKeyBlock}, rows_, rows, result.totals});
      });
    }
  }

  /// Turns one token's rows of a block of scores into weights.
  void weigh(Index head, Index token, Span keys, float* scores, float* decays,
             const Partial& result) const {
    const kernels::Table& kernels = active_kernels();
    const Index group = a_.group_;
    const Index first = token * group;
    const Rows<float> rows{scores + first * kKeyBlock, kKeyBlock};

    const bool is_capped = options_.softcap > 0;
    if (is_capped)
      kernels.map({{kernels::UnaryKind::Tanh}, {rows.data, kKeyBlock}, rows, group, keys.count});
    for (Index i = 0; i < group; ++i)
      sequence_of(head).band.hide(token, keys, rows.data + i * kKeyBlock);

    Rows<const float> bias;
    if (operands_.bias != nullptr) {
      const auto [by_member, by_head, by_token] = sizes_.bias_strides;
      bias = {operands_.bias + head / options_.cache_heads * by_member +
                  head % options_.cache_heads * group * by_head + token * by_token + keys.first,
              by_head};
    }
    kernels.softmax_block({.scores = rows,
                           .rows = group,
                           .columns = keys.count,
                           .scale = is_capped ? options_.softcap : 1,
                           .bias = bias,
                           .maxima = result.maxima + first,
                           .sums = result.sums + first,
                           .decays = decays + first});
  }

  void merge_chunks(Index head, Index row) const {
    const Index query_head = head % options_.cache_heads * a_.group_ + row % a_.group_;
    const Index token = head / options_.cache_heads * sizes_.tokens + row / a_.group_;
    const float sink = operands_.sinks != nullptr ? operands_.sinks[query_head] : 0;

    float largest = options_.has_sink ? std::max(sink, kLowest) : kLowest;
    for (Index chunk = 0; chunk < a_.chunks_; ++chunk)
      largest = std::max(largest, partial(head, chunk).maxima[row]);

    float weights[kMostChunks];
    float sum = options_.has_sink ? std::exp(sink - largest) : 0;
    for (Index chunk = 0; chunk < a_.chunks_; ++chunk) {
      const Partial own = partial(head, chunk);
      weights[chunk] = std::exp(own.maxima[row] - largest);
      sum += weights[chunk] * own.sums[row];
    }
    for (float& weight : std::span(weights, a_.chunks_)) weight = sum != 0 ? weight / sum : 0;

    active_kernels().combine_rows(
        {{partial(head, 0).totals.data + row * sizes_.depth, a_.chunk_floats_},
         a_.chunks_,
         sizes_.depth,
         weights,
         operands_.output + (token * options_.heads + query_head) * sizes_.depth});
  }

  const CachedAttention& a_;
  const Options& options_;
  const Sizes& sizes_;
  const Operands& operands_;
  std::byte* scratch_;
  Index heads_;
  Index rows_;  // of queries, for each head
  Index row_bytes_;
};

CachedAttention::CachedAttention(const Options& options, const Sizes& sizes, int threads)
    : options_(options),
      sizes_(sizes),
      threads_(threads),
      group_(options.heads / options.cache_heads),
      most_keys_(std::min(sizes.total, sizes.past_rows + sizes.tokens)),
      seat_floats_(whole_lines(sizes.depth)) {
  const Index heads = sizes.batch * options.cache_heads;
  const Index rows = sizes.tokens * group_;
  Index rest = 0;
  if (sizes.tokens <= kFewTokens) {
    const Index seen = most_seen();
    chunks_ = seen < 2 * kShortestChunk ? 1 : std::min(2 * ceil_div(seen, kKeyBlock), kMostChunks);
    chunk_floats_ = whole_lines(rows * (sizes.depth + 2));
    seat_floats_ = std::max(seat_floats_, whole_lines(checked_multiply(rows, kKeyBlock + 1)));
    rest = bytes_of({heads, chunks_, chunk_floats_, kFloatSize});
  } else {
    rest = bytes_of({2, heads, most_keys_, sizes.depth, kFloatSize});
  }

  at_.angles = bytes_of({sizes.batch, sizeof(Sequence)});
  at_.queries = at_.angles + bytes_of({sizes.batch, sizes.tokens, sizeof(Index)});
  at_.added = checked_add(at_.queries, bytes_of({heads, rows, sizes.depth, kFloatSize}));
  at_.seats = checked_add(at_.added, bytes_of({2, heads, sizes.tokens, sizes.depth, kFloatSize}));
  at_.rest = checked_add(at_.seats, bytes_of({threads, seat_floats_, kFloatSize}));
  at_.attention = checked_add(at_.rest, rest);
  at_.size = checked_add(at_.attention, has_few_tokens() ? 0 : tiled_attention().scratch_bytes());
}

float CachedAttention::scale() const {
  return options_.scale != 0 ? options_.scale : 1 / std::sqrt(static_cast<float>(sizes_.depth));
}

Index CachedAttention::most_seen() const {
  return std::min(most_keys_, options_.window + sizes_.tokens - 1);
}

Band CachedAttention::band(Index offset, Index end) const {
  return {options_.window - 1, options_.causal ? 0 : Band::kUnbounded, offset, end};
}

double CachedAttention::flops() const {
  return 4 * static_cast<double>(sizes_.batch * options_.heads * sizes_.tokens) *
         static_cast<double>(most_seen() * sizes_.depth);
}

Attention CachedAttention::tiled_attention() const {
  const auto stack = [&](Index rows, Index columns, Extents strides) {
    return Layout{{sizes_.batch, options_.cache_heads, group_, rows, columns}, std::move(strides)};
  };
  const Index tokens = sizes_.tokens;
  const Index depth = sizes_.depth;
  const Index width = options_.heads * depth;
  const Index head = most_keys_ * depth;
  const Index member = options_.cache_heads * head;
  const auto [by_member, by_head, by_token] = sizes_.bias_strides;

  return {{.queries = stack(tokens, depth,
                            {tokens * width, tokens * group_ * depth, depth, group_ * depth, 1}),
           .output = stack(tokens, depth, {tokens * width, group_ * depth, depth, width, 1}),
           .bias = stack(tokens, most_keys_, {by_member, group_ * by_head, by_head, by_token, 1}),
           .keep = {},
           .parts = {{{stack(depth, most_keys_, {member, head, 0, 1, depth}),
                       stack(most_keys_, depth, {member, head, 0, depth, 1})}}},
           .present = {}},
          {.scale = scale(),
           .softcap = options_.softcap,
           .is_banded = true,
           .band = band(0, Band::kUnbounded),
           .has_sink = options_.has_sink},
          threads_};
}

void CachedAttention::operator()(const Operands& operands, void* scratch, Crew& crew) const {
  Run(*this, operands, scratch).run(crew);
}

}  // namespace redshank::compute
