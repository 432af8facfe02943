#include "compute/linear_attention.h"

#include <algorithm>

#include "base/cpu.h"
#include "compute/gemm.h"

namespace redshank::compute {
namespace {

/// The state of one head of one member of the batch.
class Head {
 public:
  Head(const LinearAttention& attention, const LinearAttention::Operands& operands, Index index,
       float* scratch)
      : a_(attention),
        in_(operands),
        index_(index),
        head_(index % a_.state_heads),
        area_(a_.key_width * a_.value_width),
        state_(operands.present + index * area_),
        factors_(scratch),
        decayed_key_(factors_ + whole_lines(a_.key_width)),
        correction_(decayed_key_ + whole_lines(a_.key_width)) {}

  void run() const {
    if (in_.past != nullptr) {
      std::copy_n(in_.past + index_ * area_, area_, state_);
    } else {
      std::fill_n(state_, area_, 0.0F);
    }
    std::fill_n(factors_, a_.key_width, 1.0F);

    const Index first = index_ / a_.state_heads * a_.tokens;
    for (Index token = first; token < first + a_.tokens; ++token) {
      write(token);
      read(token);
    }
  }

 private:
  /// Where the vector starts that `head`, of `heads`, takes from an operand with `own` heads.
  static Index place(Index token, Index head, Index heads, Index own, Index width) {
    return (token * own + head / (heads / own)) * width;
  }

  [[nodiscard]] Index place(Index token, Index own, Index width) const {
    return place(token, head_, a_.state_heads, own, width);
  }

  void multiply(const float* vector, float* out) const {
    active_kernels().combine_rows(
        {{state_, a_.value_width}, a_.key_width, a_.value_width, vector, out});
  }

  void write(Index token) const {
    const Index width = a_.value_width;
    const float* const key = in_.keys + place(token, a_.key_heads, a_.key_width);
    const float* value = in_.values + place(token, a_.state_heads, width);

    if (in_.decays != nullptr) {
      const float* const decay = in_.decays + place(token, a_.state_heads, a_.decay_width);
      active_kernels().map({{kernels::UnaryKind::Exp}, {decay}, {factors_}, 1, a_.decay_width});
      std::fill(factors_ + a_.decay_width, factors_ + a_.key_width, factors_[0]);
    }

    // Decaying the key in place of the state lets one pass over the state do all the writing.
    if (in_.betas != nullptr) {
      const float beta = in_.betas[place(token, a_.beta_heads, 1)];
      for (Index i = 0; i < a_.key_width; ++i) decayed_key_[i] = key[i] * factors_[i];
      multiply(decayed_key_, correction_);
      for (Index j = 0; j < width; ++j) correction_[j] = beta * (value[j] - correction_[j]);
      value = correction_;
    }

    for (Index i = 0; i < a_.key_width; ++i) {
      float* const row = state_ + i * width;
      const float factor = factors_[i];
      const float weight = key[i];
      for (Index j = 0; j < width; ++j) row[j] = row[j] * factor + weight * value[j];
    }
    if (in_.history != nullptr)
      std::copy_n(state_, area_, in_.history + place(token, a_.state_heads, area_));
  }

  void read(Index token) const {
    const Index heads = a_.output_heads();
    const Index group = heads / a_.state_heads;
    for (Index head = head_ * group; head < (head_ + 1) * group; ++head) {
      float* const out = in_.output + (token * heads + head) * a_.value_width;
      multiply(in_.queries + place(token, head, heads, a_.query_heads, a_.key_width), out);
      for (Index j = 0; j < a_.value_width; ++j) out[j] *= a_.scale;
    }
  }

  const LinearAttention& a_;
  const LinearAttention::Operands& in_;
  Index index_;
  Index head_;
  Index area_;
  float* state_;
  float* factors_;
  float* decayed_key_;
  float* correction_;
};

}  // namespace

Index LinearAttention::seat_bytes() const {
  return (2 * whole_lines(key_width) + whole_lines(value_width)) * kFloatSize;
}

double LinearAttention::flops() const {
  return static_cast<double>(batch * tokens * (5 * state_heads + 2 * output_heads())) *
         static_cast<double>(key_width * value_width);
}

void LinearAttention::operator()(const Operands& operands, void* scratch, Crew& crew) const {
  constexpr Index kElementsPerTask = 16384;
  const Index grain = kElementsPerTask / (key_width * value_width) / std::max<Index>(tokens, 1);
  crew.for_ranges(batch * state_heads, grain, [&](Index first, Index last, int seat) {
    float* const own = static_cast<float*>(scratch) + seat * seat_bytes() / kFloatSize;
    for (Index index = first; index < last; ++index) Head(*this, operands, index, own).run();
  });
}

}  // namespace redshank::compute
