#include "compute/plain_recurrence.h"

#include <algorithm>
#include <numeric>

namespace redshank::compute {
namespace {

// A member of the batch has a hidden state, the next one, and a cell state or a reset one.
constexpr Index kStates = 3;

class Member {
 public:
  Member(const PlainRecurrence& layer, const RecurrentOptions& options,
         const RecurrentOperands<double>& operands, const double* w, const double* r,
         double* scratch)
      : layer_(layer),
        options_(options),
        in_(operands),
        w_(w),
        r_(r),
        size_(layer.shape.hidden_size),
        hidden_(scratch),
        next_(scratch + size_),
        cell_(scratch + 2 * size_) {}

  void run(Index member) {
    const Index length = in_.lengths != nullptr ? in_.lengths[member] : layer_.steps;
    const bool is_empty = in_.lengths != nullptr && length == 0;
    load(is_empty ? Rows<const double>{} : in_.initial_hidden, member, hidden_);
    load(is_empty ? Rows<const double>{} : in_.initial_cell, member, cell_);

    for (Index i = 0; i < length; ++i) {
      const Index step = options_.reverse ? length - 1 - i : i;
      input_ = in_.input + (step * layer_.batch + member) * layer_.shape.input_size;
      advance();
      if (double* const output = output_of(step, member)) std::copy_n(hidden_, size_, output);
    }
    for (Index step = length; step < layer_.steps; ++step) {
      if (double* const output = output_of(step, member)) std::fill_n(output, size_, 0.0);
    }

    save(hidden_, in_.final_hidden, member);
    save(cell_, in_.final_cell, member);
  }

 private:
  void load(Rows<const double> from, Index member, double* to) const {
    from.data != nullptr ? std::copy_n(from.data + member * from.stride, size_, to)
                         : std::fill_n(to, size_, 0.0);
  }

  void save(const double* from, Rows<double> to, Index member) const {
    if (to.data != nullptr) std::copy_n(from, size_, to.data + member * to.stride);
  }

  [[nodiscard]] double* output_of(Index step, Index member) const {
    const auto& [data, step_stride, batch_stride] = in_.output;
    return data != nullptr ? data + step * step_stride + member * batch_stride : nullptr;
  }

  [[nodiscard]] double bias(Index gate, Index unit) const {
    return in_.bias != nullptr ? in_.bias[gate * size_ + unit] : 0;
  }

  [[nodiscard]] double of_input(Index gate, Index unit) const {
    const Index depth = layer_.shape.input_size;
    return std::inner_product(input_, input_ + depth, w_ + (gate * size_ + unit) * depth,
                              bias(gate, unit));
  }

  [[nodiscard]] double of_state(const double* state, Index gate, Index unit) const {
    return std::inner_product(state, state + size_, r_ + (gate * size_ + unit) * size_,
                              bias(layer_.shape.gates() + gate, unit));
  }

  [[nodiscard]] double sum(Index gate, Index unit) const {
    return of_input(gate, unit) + of_state(hidden_, gate, unit);
  }

  [[nodiscard]] double activate(std::size_t activation, double x) const {
    if (const std::optional<float> clip = options_.clip) x = std::clamp<double>(x, -*clip, *clip);
    return options_.activations[activation](x);
  }

  void advance() {
    const Cell cell = layer_.shape.cell;
    for (Index unit = 0; cell == Cell::Gru && unit < size_; ++unit)
      cell_[unit] = activate(0, sum(1, unit)) * hidden_[unit];

    for (Index unit = 0; unit < size_; ++unit) {
      switch (cell) {
        case Cell::Simple: next_[unit] = activate(0, sum(0, unit)); break;
        case Cell::Lstm: next_[unit] = advance_lstm(unit); break;
        default: next_[unit] = advance_gru(unit);
      }
    }
    std::swap(hidden_, next_);
  }

  double advance_lstm(Index unit) {
    double& cell = cell_[unit];
    const auto open = [&](Index gate) {
      const double peeped =
          in_.peepholes != nullptr ? in_.peepholes[gate * size_ + unit] * cell : 0;
      return activate(0, sum(gate, unit) + peeped);
    };

    const double input = open(0);
    const double forget = options_.coupled_forget ? 1 - input : open(2);
    cell = forget * cell + input * activate(1, sum(3, unit));
    return open(1) * options_.activations[2](cell);
  }

  [[nodiscard]] double advance_gru(Index unit) const {
    const double recalled = layer_.shape.cell == Cell::Gru
                                ? of_state(cell_, 2, unit)
                                : activate(0, sum(1, unit)) * of_state(hidden_, 2, unit);
    const double update = activate(0, sum(0, unit));
    return (1 - update) * activate(1, of_input(2, unit) + recalled) + update * hidden_[unit];
  }

  const PlainRecurrence& layer_;
  const RecurrentOptions& options_;
  const RecurrentOperands<double>& in_;
  const double* w_;
  const double* r_;
  Index size_;
  const double* input_ = nullptr;
  double* hidden_;
  double* next_;
  double* cell_;
};

}  // namespace

Index PlainRecurrence::seat_bytes() const {
  return whole_lines(kStates * shape.hidden_size) * Index{sizeof(double)};
}

void PlainRecurrence::operator()(const RecurrentOptions& options,
                                 const RecurrentOperands<double>& operands, const double* w,
                                 const double* r, void* scratch, Crew& crew) const {
  crew.for_each(batch, [&](Index member, int seat) {
    void* const own = static_cast<std::byte*>(scratch) + seat * seat_bytes();
    Member(*this, options, operands, w, r, static_cast<double*>(own)).run(member);
  });
}

}  // namespace redshank::compute
