#include "compute/recurrent.h"

#include <algorithm>

#include "base/cpu.h"

namespace redshank::compute {
namespace {

using kernels::BinaryKind;

Span units_of(const RecurrentShape& shape, Index block) {
  return {block * kBlockUnits, std::min(kBlockUnits, shape.hidden_size - block * kBlockUnits)};
}

PackedMatrix input_weights(const RecurrentShape& shape, const std::byte* packed) {
  return {packed, shape.input_size, shape.packed_columns()};
}

PackedMatrix state_weights(const RecurrentShape& shape, const std::byte* packed) {
  return {packed + input_weights(shape, packed).bytes(), shape.hidden_size, shape.packed_columns()};
}

}  // namespace

Index RecurrentShape::packed_bytes() const {
  return PackedMatrix{nullptr, input_size + hidden_size, packed_columns()}.bytes();
}

double RecurrentShape::flops() const {
  return 2 * static_cast<double>(gates() * hidden_size) *
         static_cast<double>(input_size + hidden_size);
}

void pack_recurrent(const RecurrentShape& shape, const Tensor& w, const Tensor& r,
                    std::byte* packed, Crew& crew) {
  const auto pack = [&](const Tensor& source, const PackedMatrix& matrix, Index strip) {
    const Span units = units_of(shape, strip / shape.gates());
    const Index row = strip % shape.gates() * shape.hidden_size + units.first;
    std::byte* const panels = packed + (matrix.data - packed) + matrix.offset(strip * kBlockUnits);
    if (units.count < kBlockUnits) std::fill_n(panels, matrix.offset(kBlockUnits), std::byte{0});

    active_kernels().pack({.source = static_cast<const std::byte*>(source.data()) +
                                     row * source.strides()[0] * kFloatSize,
                           .depth = matrix.depth,
                           .columns = units.count,
                           .depth_stride = source.strides()[1],
                           .column_stride = source.strides()[0],
                           .panels = panels,
                           .panel_stride = matrix.panel_stride()});
  };

  crew.for_ranges(shape.blocks() * shape.gates(), 4, [&](Index first, Index last, int) {
    for (Index strip = first; strip < last; ++strip) {
      pack(w, input_weights(shape, packed), strip);
      pack(r, state_weights(shape, packed), strip);
    }
  });
}

class Recurrence::Run {
 public:
  /// Where things are kept in the scratch, in floats. States have a row of `stride` for each
  /// member.
  struct Scratch {
    explicit Scratch(const Recurrence& r)
        : columns(r.shape_.packed_columns()),
          stride(r.shape_.blocks() * kBlockUnits),
          gates(columns),
          states(gates + checked_multiply(r.steps_ * r.batch_, columns)),
          size(states + 4 * r.batch_ * stride) {}

    Index columns, stride, gates, states, size;  // the bias comes first
  };

  Run(const Recurrence& recurrence, const Options& options, const Operands& operands,
      const std::byte* weights, LstmProducts* products, float* scratch)
      : r_(recurrence),
        shape_(r_.shape_),
        options_(options),
        in_(operands),
        weights_(weights),
        products_(products),
        at_(r_),
        scratch_(scratch),
        hidden_(state(0)),
        next_hidden_(state(1)),
        cell_(state(2)),
        spare_(state(3)) {}

  void run(Crew& crew) {
    project_inputs(crew);
    load(in_.initial_hidden, hidden_);
    load(in_.initial_cell, cell_);
    load({}, next_hidden_);

    const Index blocks = shape_.blocks();
    const Index grain =
        20'000 / (r_.batch_ * shape_.hidden_size * shape_.gates() * kBlockUnits + 1) + 1;
    for (Index i = 0; i < r_.steps_; ++i) {
      step_ = options_.reverse ? r_.steps_ - 1 - i : i;
      const auto for_each_block = [&](void (Run::*work)(Index, Span) const) {
        const Index parts = std::clamp<Index>(blocks / grain, 1, crew.size());
        crew.for_each(parts, [&](Index part, int) {
          // Turning back at each step starts on the weights that are still in cache.
          const Span share = split(blocks, 1, parts, part);
          for (Index j = 0; j < share.count; ++j) {
            const Index block = share.first + (i % 2 == 0 ? j : share.count - 1 - j);
            (this->*work)(block, units_of(shape_, block));
          }
        });
      };

      if (products_ != nullptr) products_->begin_step({hidden_.data, hidden_.stride});
      if (shape_.cell == Cell::Gru) for_each_block(&Run::reset_state);
      switch (shape_.cell) {
        case Cell::Simple: for_each_block(&Run::advance_simple); break;
        case Cell::Lstm: for_each_block(&Run::advance_lstm); break;
        default: for_each_block(&Run::advance_gru);
      }
      std::swap(hidden_, next_hidden_);
    }

    save(hidden_, in_.final_hidden);
    save(cell_, in_.final_cell);
  }

 private:
  [[nodiscard]] Rows<float> state(Index i) const {
    return {scratch_ + at_.states + i * r_.batch_ * at_.stride, at_.stride};
  }
  static Rows<float> part(Rows<float> rows, Span units) {
    return {rows.data + units.first, rows.stride};
  }

  [[nodiscard]] Rows<float> gate(Index block, Index index) const {
    return {scratch_ + at_.gates + step_ * r_.batch_ * at_.columns +
                (block * shape_.gates() + index) * kBlockUnits,
            at_.columns};
  }

  [[nodiscard]] bool is_active(Index member) const {
    return in_.lengths == nullptr || step_ < in_.lengths[member];
  }

  void project_inputs(Crew& crew) const {
    std::fill_n(scratch_, at_.columns, 0.0F);
    for (Index index = 0; in_.bias != nullptr && index < shape_.gates(); ++index) {
      const float* const of_input = in_.bias + index * shape_.hidden_size;
      const float* const of_state = of_input + shape_.gates() * shape_.hidden_size;
      const bool is_reset = shape_.cell == Cell::GruResetAfter && index == 2;
      for (Index unit = 0; unit < shape_.hidden_size; ++unit) {
        scratch_[(unit / kBlockUnits * shape_.gates() + index) * kBlockUnits + unit % kBlockUnits] =
            of_input[unit] + (is_reset ? 0 : of_state[unit]);
      }
    }

    const Rows<float> gates{scratch_ + at_.gates, at_.columns};
    if (products_ != nullptr) {
      const Index longest = in_.lengths != nullptr
                                ? *std::max_element(in_.lengths, in_.lengths + r_.batch_)
                                : r_.steps_;
      products_->project(in_.input, longest * r_.batch_, scratch_, gates, crew);
    } else {
      multiply(r_.blocking_, {in_.input, shape_.input_size}, input_weights(shape_, weights_), gates,
               {.bias = scratch_}, crew);
    }
  }

  void load(Rows<const float> from, Rows<float> to) const {
    std::fill_n(to.data, r_.batch_ * to.stride, 0.0F);
    for (Index member = 0; from.data != nullptr && member < r_.batch_; ++member) {
      std::copy_n(from.data + member * from.stride, shape_.hidden_size,
                  to.data + member * to.stride);
    }
  }

  /// The standard does not say what state a sequence of length zero ends in. ONNX Runtime's is
  /// zero.
  void save(Rows<float> from, Rows<float> to) const {
    for (Index member = 0; to.data != nullptr && member < r_.batch_; ++member) {
      float* const row = to.data + member * to.stride;
      if (in_.lengths != nullptr && in_.lengths[member] == 0) {
        std::fill_n(row, shape_.hidden_size, 0.0F);
      } else {
        std::copy_n(from.data + member * from.stride, shape_.hidden_size, row);
      }
    }
  }

  /// Adds the product of `from` with the weights of `count` gates to those gates.
  void add_product(Rows<float> from, Index block, Index first_gate, Index count) const {
    multiply({.rows = r_.batch_,
              .columns = count * kBlockUnits,
              .depth = shape_.hidden_size,
              .a = {from.data, from.stride},
              .c = gate(block, first_gate),
              .accumulate = true},
             state_weights(shape_, weights_), (block * shape_.gates() + first_gate) * kBlockUnits);
  }

  void zip(BinaryKind kind, Rows<float> a, kernels::Operand b, Rows<float> out, Span units) const {
    active_kernels().zip({kind, {a.data, a.stride}, b, out, r_.batch_, units.count});
  }
  void zip(BinaryKind kind, Rows<float> a, Rows<float> b, Rows<float> out, Span units) const {
    zip(kind, a, kernels::Operand{b.data, b.stride}, out, units);
  }
  void map(kernels::Unary function, Rows<float> in, Rows<float> out, Span units) const {
    active_kernels().map({function, {in.data, in.stride}, out, r_.batch_, units.count});
  }

  void apply(const GateFunction& function, Rows<float> in, Rows<float> out, Span units) const {
    if (function.vectorised) {
      map(*function.vectorised, in, out, units);
      return;
    }
    for (Index member = 0; member < r_.batch_; ++member) {
      const float* const row = in.data + member * in.stride;
      std::transform(row, row + units.count, out.data + member * out.stride,
                     [&](float x) { return static_cast<float>(function(x)); });
    }
  }

  void activate(std::size_t activation, Rows<float> values, Span units) const {
    if (options_.clip)
      map({kernels::UnaryKind::Clamp, -*options_.clip, *options_.clip}, values, values, units);
    apply(options_.activations[activation], values, values, units);
  }

  /// Activates an LSTM's gate, which may peep at a cell state.
  void open_gate(Index block, Index index, Rows<float> cell, Span units) const {
    if (in_.peepholes != nullptr) {
      const Rows<float> peeped = part(spare_, units);
      zip(BinaryKind::Multiply, cell,
          kernels::Operand{in_.peepholes + index * shape_.hidden_size + units.first}, peeped,
          units);
      zip(BinaryKind::Add, gate(block, index), peeped, gate(block, index), units);
    }
    activate(0, gate(block, index), units);
  }

  void advance_simple(Index block, Span units) const {
    add_product(hidden_, block, 0, 1);
    activate(0, gate(block, 0), units);
    map({}, gate(block, 0), part(next_hidden_, units), units);
    emit(units);
  }

  void advance_lstm(Index block, Span units) const {
    const Rows<float> input = gate(block, 0);
    const Rows<float> output = gate(block, 1);
    const Rows<float> forget = gate(block, 2);
    const Rows<float> candidate = gate(block, 3);
    const Rows<float> cell = part(cell_, units);
    const Rows<float> hidden = part(next_hidden_, units);

    products_ != nullptr ? products_->add_state(block, input) : add_product(hidden_, block, 0, 4);
    open_gate(block, 0, cell, units);
    if (options_.coupled_forget) {
      constexpr float kOne = 1;
      active_kernels().zip({BinaryKind::Subtract,
                            {&kOne, 0, true},
                            {input.data, input.stride},
                            forget,
                            r_.batch_,
                            units.count});
    } else {
      open_gate(block, 2, cell, units);
    }
    activate(1, candidate, units);

    zip(BinaryKind::Multiply, forget, cell, forget, units);
    zip(BinaryKind::Multiply, input, candidate, candidate, units);
    zip(BinaryKind::Add, forget, candidate, candidate, units);

    open_gate(block, 1, candidate, units);
    apply(options_.activations[2], candidate, hidden, units);
    zip(BinaryKind::Multiply, hidden, output, hidden, units);

    for (Index member = 0; member < r_.batch_; ++member) {
      if (!is_active(member)) continue;
      std::copy_n(candidate.data + member * candidate.stride, units.count,
                  cell.data + member * cell.stride);
    }
    emit(units);
  }

  void open_gru_gates(Index block, Span units) const {
    add_product(hidden_, block, 0, 2);
    activate(0, gate(block, 0), units);
    activate(0, gate(block, 1), units);
  }

  /// The half of a step that every unit must finish before any takes the product with the reset
  /// state.
  void reset_state(Index block, Span units) const {
    open_gru_gates(block, units);
    zip(BinaryKind::Multiply, gate(block, 1), part(hidden_, units), part(spare_, units), units);
  }

  void advance_gru(Index block, Span units) const {
    const Rows<float> candidate = gate(block, 2);
    const Rows<float> hidden = part(next_hidden_, units);

    if (shape_.cell == Cell::Gru) {
      add_product(spare_, block, 2, 1);
    } else {
      open_gru_gates(block, units);
      const float* const bias =
          in_.bias != nullptr ? in_.bias + 5 * shape_.hidden_size + units.first : nullptr;
      multiply({.rows = r_.batch_,
                .columns = units.count,
                .depth = shape_.hidden_size,
                .a = {hidden_.data, hidden_.stride},
                .c = hidden,
                .epilogue = {.bias = bias}},
               state_weights(shape_, weights_), (block * 3 + 2) * kBlockUnits);
      zip(BinaryKind::Multiply, hidden, gate(block, 1), hidden, units);
      zip(BinaryKind::Add, candidate, hidden, candidate, units);
    }
    activate(1, candidate, units);

    // (1 - z) * candidate + z * previous
    zip(BinaryKind::Subtract, part(hidden_, units), candidate, hidden, units);
    zip(BinaryKind::Multiply, hidden, gate(block, 0), hidden, units);
    zip(BinaryKind::Add, hidden, candidate, hidden, units);
    emit(units);
  }

  /// Writes this step's output. A member that is past its length keeps its state, and gives zeros.
  void emit(Span units) const {
    const Operands::Sequence& output = in_.output;
    for (Index member = 0; member < r_.batch_; ++member) {
      const Index offset = member * at_.stride + units.first;
      if (!is_active(member))
        std::copy_n(hidden_.data + offset, units.count, next_hidden_.data + offset);
      if (output.data == nullptr) continue;

      float* const to =
          output.data + step_ * output.step_stride + member * output.batch_stride + units.first;
      is_active(member) ? std::copy_n(next_hidden_.data + offset, units.count, to)
                        : std::fill_n(to, units.count, 0.0F);
    }
  }

  const Recurrence& r_;
  const RecurrentShape& shape_;
  const Options& options_;
  const Operands& in_;
  const std::byte* weights_;
  LstmProducts* products_;  // if set, it takes their place
  Scratch at_;
  float* scratch_;
  Rows<float> hidden_;
  Rows<float> next_hidden_;
  Rows<float> cell_;
  Rows<float> spare_;
  Index step_ = 0;
};

Recurrence::Recurrence(const RecurrentShape& shape, Index steps, Index batch, int threads)
    : shape_(shape),
      steps_(steps),
      batch_(batch),
      blocking_(steps * batch, shape.packed_columns(), shape.input_size, threads) {}

Index Recurrence::scratch_bytes() const {
  return checked_multiply(Run::Scratch(*this).size, kFloatSize);
}

void Recurrence::operator()(const Options& options, const Operands& operands,
                            const std::byte* weights, void* scratch, Crew& crew) const {
  Run(*this, options, operands, weights, nullptr, static_cast<float*>(scratch)).run(crew);
}

void Recurrence::operator()(const Options& options, const Operands& operands,
                            LstmProducts& products, void* scratch, Crew& crew) const {
  Run(*this, options, operands, nullptr, &products, static_cast<float*>(scratch)).run(crew);
}

}  // namespace redshank::compute
