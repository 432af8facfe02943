// The general elementwise operator, for any types and strides.
//
// Its kernel sees only contiguous batches: an input that is strided, broadcast or of another type
// is first staged in scratch memory, a batch at a time. So each function of each type costs one
// short loop, which the compiler vectorises.
#pragma once

#include <functional>
#include <span>

#include "compute/strided_loop.h"
#include "ops/operator.h"

namespace redshank::ops {

/// `count` contiguous elements of each operand. `out` may be one of the inputs.
struct Batch {
  std::span<const void* const> inputs;  // null where the node has none
  void* out;
  Index count;

  template <typename T>
  [[nodiscard]] const T* input(std::size_t i) const {
    return i < inputs.size() ? static_cast<const T*>(inputs[i]) : nullptr;
  }
};

/// How kernels hold a boolean. A file or a caller may give any byte for true.
using Flag = std::uint8_t;

/// out[i] = function(inputs[i]...)
template <typename Out, typename Function, typename... In>
void map_elements(Out* out, Index count, Function function, const In*... inputs) {
  for (Index i = 0; i < count; ++i) out[i] = function(inputs[i]...);
}

class Elementwise : public Operator {
 public:
  using Kernel = std::function<void(const Batch&)>;

  /// One element of the output as a Dim, from one of each input. It is unknown unless proved.
  using Rule = Dim (*)(std::span<const Dim> inputs);

  struct Function {
    ElementType result;
    Kernel kernel;
    Rule rule = nullptr;
    /// The types in which the kernel takes the first inputs. It takes any others as they are.
    SmallVector<ElementType> read_as{};
  };

  /// The operands are all the inputs but those whose elements `setup` has been told to ignore,
  /// which must come last.
  Elementwise(Setup& setup, Function function);

  void infer(Inference& in) const override;
  Step bind(Binding& binding) const override;

 private:
  struct Operand {
    ElementType type;  // undefined if it is left out
    ElementType read_as;
  };

  void track_elements(Inference& in, const Shape& shape) const;
  void run(const compute::StridedLoop& loop, const Call& call) const;

  Function function_;
  SmallVector<Operand> operands_;
};

std::unique_ptr<Operator> make_elementwise(Setup& setup, Elementwise::Function function);

/// An operator whose one or two inputs and output share one of `Types`. `function` takes an element
/// of each input.
template <TypeSet Types, std::size_t Inputs = 1, typename Function>
std::unique_ptr<Operator> make_mapping(Setup& setup, Function function) {
  const ElementType type = setup.common_type(0, Inputs, Types);
  const auto kernel = [type, function](const Batch& batch) {
    visit_type<Types>(type, [&]<typename T>(std::type_identity<T>) {
      T* const out = static_cast<T*>(batch.out);
      if constexpr (Inputs == 1) {
        map_elements(out, batch.count, function, batch.input<T>(0));
      } else {
        map_elements(out, batch.count, function, batch.input<T>(0), batch.input<T>(1));
      }
    });
  };
  return make_elementwise(setup, {type, kernel});
}

}  // namespace redshank::ops
