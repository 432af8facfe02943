#include "compute/contraction.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/buffer.h"
#include "base/cpu.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

// The best pair is sought among this many terms, so that planning is linear in their number.
constexpr std::size_t kMostCandidates = 12;

template <typename Predicate>
Labels select(const Labels& labels, Predicate is_wanted) {
  Labels selected;
  for (const Label label : labels) {
    if (is_wanted(label)) selected.push_back(label);
  }
  return selected;
}

/// The labels of each list in turn, without repeats.
Labels join(std::initializer_list<Labels> lists) {
  Labels joined;
  for (const Labels& list : lists) {
    for (const Label label : list) {
      if (!joined.contains(label)) joined.push_back(label);
    }
  }
  return joined;
}

template <typename T>
void multiply_elements(const StridedLoop& loop, const T* a, const T* b, T* out, Crew& crew) {
  const Index a_step = loop.column_stride(1);
  const Index b_step = loop.column_stride(2);
  const auto is_plain = [](Index step) { return step == 0 || step == 1; };
  const bool suits_kernel = is_plain(a_step) && is_plain(b_step);

  loop.run(crew, [=, &loop](const StridedLoop::Block& block, int) {
    for (Index r = 0; r < block.rows; ++r) {
      const auto row = [&](std::size_t i) { return block.offsets[i] + r * loop.row_stride(i); };
      T* const z = out + row(0);
      const T* const x = a + row(1);
      const T* const y = b + row(2);
      const Index count = block.columns;
      if constexpr (std::is_same_v<T, float>) {
        if (suits_kernel) {
          active_kernels().zip({kernels::BinaryKind::Multiply,
                                {x, 0, a_step == 0},
                                {y, 0, b_step == 0},
                                {z},
                                1,
                                count});
          continue;
        }
      }
      for (Index c = 0; c < count; ++c) z[c] = kMultiply(x[c * a_step], y[c * b_step]);
    }
  });
}

}  // namespace

Extents strides_along(const Labels& wanted, const Labels& labels, const Layout& operand) {
  Extents strides(wanted.size(), 0);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      if (labels[axis] == wanted[i] && operand.shape[axis] != 1)
        strides[i] += operand.strides[axis];
    }
  }
  return strides;
}

class Contraction::Planner {
 public:
  Planner(Contraction& plan, const Subscripts& subscripts, std::span<const Layout> inputs,
          int threads)
      : plan_(plan), all_outputs_(subscripts.output), threads_(threads) {
    for (std::size_t i = 0; i < inputs.size(); ++i) add_input(i, subscripts.inputs[i], inputs[i]);
    output_ = select(all_outputs_, [&](Label label) { return sizes_.contains(label); });
    count_uses(output_, 1);
  }

  void run() {
    if (std::ranges::any_of(sizes_, [](const auto& entry) { return entry.second == 0; })) {
      copy({}, output_, true);
      return;
    }

    for (Term& term : terms_) sum_alone(term);
    while (terms_.size() > 1) {
      const auto [first, second] = best_pair();
      const Term other = std::move(terms_[second]);
      terms_.erase(terms_.begin() + static_cast<Index>(second));
      terms_[first] = contract(terms_[first], other);
    }
    if (terms_[0].place.area != Place::Area::Output) copy(terms_[0], output_, true);
  }

 private:
  /// An operand or a partial result. It has no label twice, and no axis of size 1.
  struct Term {
    Place place{};
    Labels labels{};
    Layout layout{};

    [[nodiscard]] bool has(Label label) const { return labels.contains(label); }
  };

  void add_input(std::size_t i, const Labels& labels, const Layout& layout) {
    Labels own;
    for (const std::size_t axis : layout.order()) {
      if (layout.shape[axis] == 1 || own.contains(labels[axis])) continue;
      own.push_back(labels[axis]);
      sizes_[labels[axis]] = layout.shape[axis];
    }
    count_uses(own, 1);
    terms_.push_back({{Place::Area::Input, static_cast<Index>(i)},
                      own,
                      {shape_of(own), strides_along(own, labels, layout)}});
  }

  void count_uses(const Labels& labels, int change) {
    for (const Label label : labels) uses_[label] += change;
  }

  [[nodiscard]] Extents shape_of(const Labels& labels) const {
    Extents shape;
    for (const Label label : labels) shape.push_back(sizes_.at(label));
    return shape;
  }

  [[nodiscard]] Index count(const Labels& labels) const {
    return checked_product(shape_of(labels));
  }

  /// The same for a term that may be too large to make.
  [[nodiscard]] double volume(const Labels& labels) const {
    double result = 1;
    for (const Label label : labels) result *= static_cast<double>(sizes_.at(label));
    return result;
  }

  [[nodiscard]] Layout along(const Labels& labels, const Term& term) const {
    return {shape_of(labels), strides_along(labels, term.labels, term.layout)};
  }

  /// The labels of two terms that another term, or the output, has too.
  [[nodiscard]] Labels surviving(const Term& a, const Term& b) const {
    return select(join({a.labels, b.labels}), [&](Label label) {
      return uses_.at(label) > (a.has(label) && b.has(label) ? 2 : 1);
    });
  }

  [[nodiscard]] std::pair<std::size_t, std::size_t> best_pair() const {
    std::pair<std::size_t, std::size_t> best{0, 1};
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t j = 1; j < std::min(terms_.size(), kMostCandidates); ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        const double growth = volume(surviving(terms_[i], terms_[j])) - volume(terms_[i].labels) -
                              volume(terms_[j].labels);
        if (growth >= least) continue;
        least = growth;
        best = {i, j};
      }
    }
    return best;
  }

  /// Memory for a term that is dense in the order of `labels`.
  Term allocate(const Labels& labels, bool is_output) {
    Term term{{Place::Area::Output}, labels, Layout::dense(shape_of(labels))};
    if (is_output) {
      plan_.output_order_.clear();
      for (const Label label : join({labels, all_outputs_})) {
        plan_.output_order_.push_back(std::ranges::find(all_outputs_, label) -
                                      all_outputs_.begin());
      }
      return term;
    }

    term.place = {Place::Area::Scratch, plan_.terms_bytes_};
    const Index bytes = checked_multiply(term.layout.size(), element_size());
    plan_.terms_bytes_ =
        checked_add(plan_.terms_bytes_, checked_multiply(ceil_div(bytes, kCacheLine), kCacheLine));
    return term;
  }

  [[nodiscard]] Index element_size() const {
    return static_cast<Index>(redshank::size_of(plan_.type_));
  }

  Term copy(const Term& from, const Labels& order, bool is_output = false) {
    Term to = allocate(order, is_output);
    plan_.stages_.push_back(
        {Copy(to.layout.shape, along(order, from).strides, to.layout.strides, element_size()),
         from.place,
         {},
         to.place});
    return to;
  }

  /// Sums over the labels that nothing else has, a run of neighbours at a time.
  void sum_alone(Term& term) {
    const auto is_lone = [&](Label label) { return uses_.at(label) == 1; };
    while (std::ranges::any_of(term.labels, is_lone)) {
      if (!term.layout.is_dense()) term = copy(term, term.labels);
      const Label* const first = std::ranges::find_if(term.labels, is_lone);
      const Label* const last = std::find_if_not(first, std::cend(term.labels), is_lone);
      const Labels outer(std::span(std::cbegin(term.labels), first));
      const Labels summed(std::span(first, last));
      const Labels inner(std::span(last, std::cend(term.labels)));

      const Labels kept = join({outer, inner});
      Term result = allocate(kept, terms_.size() == 1 && std::ranges::none_of(kept, is_lone));
      const Reduce sum(ReduceKind::Sum, plan_.type_,
                       Lines::dense(count(outer), count(summed), count(inner)));
      plan_.stage_bytes_ = std::max(plan_.stage_bytes_, sum.scratch_bytes());
      plan_.stages_.push_back({sum, term.place, {}, result.place});
      term = std::move(result);
    }
  }

  /// A term as a stack of matrices, if the axes of its rows and of its columns each step evenly.
  [[nodiscard]] std::optional<Layout> as_matrices(const Term& term, const Labels& stack,
                                                  const Labels& rows, const Labels& columns,
                                                  bool contiguous_rows) const {
    Extents shape = shape_of(stack);
    shape.push_back(count(rows));
    shape.push_back(count(columns));
    const std::optional<Extents> strides =
        along(join({stack, rows, columns}), term).reshaped_strides(shape);
    if (!strides || (contiguous_rows && !columns.empty() && strides->back() != 1))
      return std::nullopt;
    return Layout{shape, *strides};
  }

  /// The same, from a copy if need be. A copy always serves.
  Layout arrange(Term& term, const Labels& stack, const Labels& rows, const Labels& columns,
                 bool contiguous_rows) {
    while (true) {
      if (auto matrices = as_matrices(term, stack, rows, columns, contiguous_rows))
        return *matrices;
      term = copy(term, join({stack, rows, columns}));
    }
  }

  Term contract(const Term& a, const Term& b) {
    const Labels kept = surviving(a, b);
    const Labels all = join({a.labels, b.labels});
    plan_.flops_ += 2 * volume(all);
    count_uses(a.labels, -1);
    count_uses(b.labels, -1);
    count_uses(kept, 1);

    const bool is_output = terms_.size() == 1;
    if (kept.size() == all.size()) return multiply(a, b, is_output ? output_ : kept, is_output);

    // A vector goes on the left, where it is quickest. Otherwise the right side gives the columns,
    // and so should have the label that is wanted innermost.
    const auto is_vector = [](const Term& term, const Term& other) {
      return std::ranges::all_of(term.labels, [&](Label label) { return other.has(label); });
    };
    const bool swaps =
        !is_vector(a, b) && (is_vector(b, a) || (is_output && !b.has(output_.back())));
    return swaps ? multiply_matrices(b, a, kept, is_output)
                 : multiply_matrices(a, b, kept, is_output);
  }

  Term multiply(const Term& a, const Term& b, const Labels& order, bool is_output) {
    Term result = allocate(order, is_output);
    const Extents strides[] = {result.layout.strides, along(order, a).strides,
                               along(order, b).strides};
    plan_.stages_.push_back(
        {StridedLoop(result.layout.shape, strides), a.place, b.place, result.place});
    return result;
  }

  Term multiply_matrices(Term a, Term b, const Labels& kept, bool is_output) {
    const Labels stack = select(kept, [&](Label label) { return a.has(label) && b.has(label); });
    const Labels rows = select(a.labels, [&](Label label) { return !b.has(label); });
    const Labels columns = select(b.labels, [&](Label label) { return !a.has(label); });
    const Labels depth = select(volume(rows) >= volume(columns) ? a.labels : b.labels,
                                [&](Label label) { return !kept.contains(label); });

    Labels order = join({stack, rows, columns});
    if (is_output &&
        as_matrices({{}, output_, Layout::dense(shape_of(output_))}, stack, rows, columns, true)) {
      order = output_;
    }
    Term result = allocate(order, is_output);

    const Layout left = arrange(a, stack, rows, depth, true);
    const Layout right = arrange(b, stack, depth, columns, false);
    BatchedMatMul product(left, right, arrange(result, stack, rows, columns, true), threads_,
                          plan_.type_);
    plan_.stage_bytes_ = std::max(plan_.stage_bytes_, product.scratch_bytes());
    plan_.stages_.push_back({std::move(product), a.place, b.place, result.place});
    return result;
  }

  Contraction& plan_;
  const Labels& all_outputs_;
  Labels output_;  // those whose size is not 1
  std::vector<Term> terms_;
  std::map<Label, Index> sizes_;
  std::map<Label, int> uses_;  // by the terms and the output
  int threads_;
};

Contraction::Contraction(ElementType type, const Subscripts& subscripts,
                         std::span<const Layout> inputs, int threads)
    : type_(type) {
  Planner(*this, subscripts, inputs, threads).run();
}

void Contraction::operator()(std::span<void* const> inputs, void* output, void* scratch,
                             Crew& crew) const {
  std::uint64_t zero = 0;
  const auto address = [&](Place place) -> void* {
    switch (place.area) {
      case Place::Area::Input: return inputs[place.at];
      case Place::Area::Scratch: return static_cast<std::byte*>(scratch) + place.at;
      case Place::Area::Output: return output;
      default: return &zero;
    }
  };
  void* const stage_scratch = address({Place::Area::Scratch, terms_bytes_});

  for (const Stage& stage : stages_) {
    const void* const a = address(stage.a);
    const void* const b = address(stage.b);
    void* const result = address(stage.result);
    if (const auto* copy = std::get_if<Copy>(&stage.work)) {
      (*copy)(a, result, crew);
    } else if (const auto* sum = std::get_if<Reduce>(&stage.work)) {
      (*sum)(a, result, stage_scratch, crew);
    } else if (const auto* product = std::get_if<BatchedMatMul>(&stage.work)) {
      (*product)(a, b, result, stage_scratch, crew);
    } else {
      visit_type<kProductTypes>(type_, [&]<typename T>(std::type_identity<T>) {
        multiply_elements(std::get<StridedLoop>(stage.work), static_cast<const T*>(a),
                          static_cast<const T*>(b), static_cast<T*>(result), crew);
      });
    }
  }
}

}  // namespace redshank::compute
