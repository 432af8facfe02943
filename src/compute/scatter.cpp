#include "compute/scatter.h"

#include <algorithm>
#include <complex>
#include <cstring>

#include "compute/convert.h"
#include "compute/lines.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

/// Applies runs of updates. The runs' offsets count on from element `origin` of `target`.
using Update = void (*)(void* target, Index origin, const void* updates, IndexedLoop::Runs runs);

template <typename Target, typename T, const auto& Combine>
void update(void* target, Index origin, const void* updates, IndexedLoop::Runs runs) {
  Target* const data = static_cast<Target*>(target) + origin;
  const T* from = static_cast<const T*>(updates) + runs.plain;
  if (runs.length == 1) {
    for (const Index place : runs.data) {
      data[place] = Combine(data[place], *from);
      from += runs.plain_stride;
    }
    return;
  }

  const bool contiguous = runs.data_step == 1 && runs.plain_step == 1;
  for (const Index place : runs.data) {
    Target* const to = data + place;
    if (contiguous) {
      for (Index i = 0; i < runs.length; ++i) to[i] = Combine(to[i], from[i]);
    } else {
      for (Index i = 0; i < runs.length; ++i)
        to[i * runs.data_step] = Combine(to[i * runs.data_step], from[i * runs.plain_step]);
    }
    from += runs.plain_stride;
  }
}

constexpr auto kReplace = [](auto /*old*/, auto value) { return value; };

/// The updates that one element has met, in a type in which their sum cannot overflow.
template <typename T>
struct Total {
  std::conditional_t<std::is_integral_v<T>, __int128_t, long double> sum;
  Index count;
};

constexpr std::size_t kTotalSize = std::max(sizeof(Total<int>), sizeof(Total<float>));

constexpr auto kAccumulate = []<typename T>(Total<T> total, T value) {
  return Total<T>{total.sum + value, total.count + 1};
};

/// Replaces each value by the mean of itself and its updates. Integers are rounded down.
template <typename T>
void take_means(T* values, const Total<T>* totals, Index count) {
  for (Index i = 0; i < count; ++i) {
    T& value = values[i];
    const Total<T> total = kAccumulate(totals[i], value);
    if (total.count == 1) continue;

    auto mean = total.sum / total.count;
    if (std::is_integral_v<T> && mean * total.count > total.sum) --mean;
    value = static_cast<T>(mean);
  }
}

template <typename T>
Update arithmetic_update(ScatterReduction reduction) {
  return reduction == ScatterReduction::Add ? update<T, T, kAdd> : update<T, T, kMultiply>;
}

Update update_for(ScatterReduction reduction, ElementType type) {
  using enum ScatterReduction;
  if (reduction == None) {
    return visit_size(size_of(type), []<typename T>(std::type_identity<T>) -> Update {
      return update<T, T, kReplace>;
    });
  }
  if (type == ElementType::Complex64) return arithmetic_update<std::complex<float>>(reduction);
  if (type == ElementType::Complex128) return arithmetic_update<std::complex<double>>(reduction);
  if (type == ElementType::Bool)
    return update_for(reduction == Add || reduction == Max ? Max : Min, ElementType::UInt8);

  return visit_type<kNumbers>(type, [&]<typename T>(std::type_identity<T>) -> Update {
    if (reduction == Max) return update<T, T, kMax>;
    if (reduction == Min) return update<T, T, kMin>;
    if (reduction == Mean) return update<Total<T>, T, kAccumulate>;
    return arithmetic_update<T>(reduction);
  });
}

struct Division {
  std::size_t axis = 0;
  Index parts = 1;
};

/// Indices may repeat, but updates cannot meet if they differ on an axis that the data follows.
/// This finds the best such axis to share among threads.
Division divide(const Layout& updates, const Addressing& addressing, int threads) {
  // Less than this of each row, and threads would pass cache lines to and fro.
  constexpr Index kNarrowestPart = 64;
  const Index wanted = std::min<Index>(threads, updates.size() / grain_of(1));

  Division best;
  for (std::size_t axis = 0; axis < updates.rank(); ++axis) {
    const Index extent = updates.shape[axis];
    const Index span = extent * addressing.data_strides[axis];
    const Index parts = std::min({wanted, extent, span / kNarrowestPart});
    if (parts > best.parts) best = {axis, parts};
  }
  return best;
}

}  // namespace

TypeSet Scatter::types_for(ScatterReduction reduction) {
  using enum ScatterReduction;
  switch (reduction) {
    case None: return kAllTypes;
    case Add:
    case Multiply: return {kNumbers, kComplex, ElementType::Bool};
    case Mean: return kNumbers;
    default: return {kNumbers, ElementType::Bool};
  }
}

Scatter::Scatter(Form form, Index data_size, const Layout& updates, const Addressing& addressing,
                 int threads)
    : form_(form), data_size_(data_size) {
  const auto [axis, parts] = divide(updates, addressing, threads);
  if (parts == 1) {
    parts_.push_back({IndexedLoop(updates, addressing, form.index_type), 0, 0, 0});
    return;
  }

  const Index extent = updates.shape[axis];
  const Index length = ceil_div(extent, parts);
  for (Index first = 0; first < extent; first += length) {
    Layout part = updates;
    part.shape[axis] = std::min(length, extent - first);
    parts_.push_back({IndexedLoop(part, addressing, form.index_type),
                      first * addressing.data_strides[axis], first * addressing.index_strides[axis],
                      first * updates.strides[axis]});
  }
}

Index Scatter::scratch_bytes() const {
  return form_.reduction == ScatterReduction::Mean ? checked_multiply(data_size_, kTotalSize) : 0;
}

void Scatter::operator()(void* data, const void* indices, const void* updates, void* scratch,
                         Crew& crew) const {
  const bool averages = form_.reduction == ScatterReduction::Mean;
  void* const target = averages ? std::memset(scratch, 0, scratch_bytes()) : data;
  const Update apply = update_for(form_.reduction, form_.type);

  crew.for_each(std::ssize(parts_), [&](Index i, int) {
    const Part& part = parts_[i];
    const void* const from = element_at(updates, form_.type, part.updates);
    Crew alone;
    part.loop.run(element_at(indices, form_.index_type, part.indices), alone,
                  [&](const IndexedLoop::Runs& runs) { apply(target, part.data, from, runs); });
  });
  if (!averages) return;

  crew.for_ranges(data_size_, grain_of(1), [&](Index first, Index last, int) {
    visit_type<kNumbers>(form_.type, [&]<typename T>(std::type_identity<T>) {
      take_means(static_cast<T*>(data) + first, static_cast<const Total<T>*>(scratch) + first,
                 last - first);
    });
  });
}

}  // namespace redshank::compute
