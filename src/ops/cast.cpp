// Operators that change the type of elements.

#include "ops/cast.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "compute/convert.h"
#include "compute/numerals.h"
#include "ops/data_dependent.h"
#include "ops/elementwise.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

using compute::Float8Rounding;

constexpr TypeSet kCastable{kReals, ElementType::String};

Dim value_rule(std::span<const Dim> x) { return x[0]; }

Dim truth_rule(std::span<const Dim> x) {
  if (x[0].is_number()) return x[0] == 0 ? 0 : 1;
  return (x[0] - 1).is_nonnegative() ? 1 : Dim::unknown();
}

Elementwise::Kernel conversion(ElementType from, ElementType to, Float8Rounding rounding) {
  if (from != ElementType::String) {
    return [=](const Batch& batch) {
      compute::convert(from, batch.inputs[0], to, batch.out, batch.count, rounding);
    };
  }
  return [=](const Batch& batch) {
    for (Index i = 0; i < batch.count; ++i) {
      compute::read_numeral(batch.input<std::string_view>(0)[i], to,
                            compute::element_at(batch.out, to, i), rounding);
    }
  };
}

class Cast final : public Elementwise {
 public:
  Cast(Setup& setup, ElementType to, Float8Rounding rounding)
      : Elementwise(setup, {to, conversion(setup.type(0), to, rounding),
                            to == ElementType::Bool ? truth_rule : value_rule}),
        is_view_(setup.type(0) == to) {}

  Step bind(Binding& binding) const override {
    if (!is_view_) return Elementwise::bind(binding);
    binding.view(0, binding.input(0).strides);
    return {};
  }

 private:
  bool is_view_;
};

class CastToString final : public DataDependentOperator {
 public:
  explicit CastToString(Setup& setup) { setup.output(0, ElementType::String); }

  void infer(Inference& in) const override { in.output(0, in.shape(0)); }

  void compute(const Invocation& call) const override {
    const Tensor x = call.tensor(0);
    const auto* const numbers = static_cast<const std::byte*>(x.data());
    std::vector<std::string> numerals(x.size());
    for (std::size_t i = 0; i < numerals.size(); ++i)
      numerals[i] = compute::write_numeral(x.type(), numbers + i * size_of(x.type()));

    const std::vector<std::string_view> views(numerals.begin(), numerals.end());
    call.output(0, Tensor::of_strings(x.shape(), views));
  }
};

std::unique_ptr<Operator> make_cast_to(Setup& setup, ElementType to) {
  if (setup.type(0, kCastable) != to && to == ElementType::String)
    return std::make_unique<CastToString>(setup);

  return std::make_unique<Cast>(setup, to, float8_rounding(setup));
}

std::unique_ptr<Operator> make_cast(Setup& setup) {
  return make_cast_to(setup, setup.type_attribute("to", kCastable));
}

std::unique_ptr<Operator> make_cast_like(Setup& setup) {
  setup.ignore_elements(1);
  return make_cast_to(setup, setup.type(1, kCastable));
}

/// Before opset 6, the target is a name in capitals.
void number_target(Graph& /*graph*/, Node& node) {
  if (node.opset >= 6) return;
  const auto name = node.attributes.get<std::string>("to");
  const auto capital = [](char c) { return c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c; };

  for (Index number = 1; number <= static_cast<Index>(ElementType::UInt64); ++number) {
    if (std::ranges::equal(onnx_name(static_cast<ElementType>(number)), name, {}, capital)) {
      node.attributes.set("to", number);
      return;
    }
  }
  fail(ErrorCode::InvalidGraph, "has the unknown element type '{}' as 'to'.", name);
}

std::unique_ptr<Operator> make_bit_cast(Setup& setup) {
  constexpr TypeSet kPlainBits{kReals, kComplex};
  const ElementType from = setup.type(0, kPlainBits);
  const ElementType to = setup.type_attribute("to", kPlainBits);
  if (bits_of(from) != bits_of(to)) {
    fail(ErrorCode::InvalidGraph, "needs types of one width, but {} has {} bits and {} has {}.",
         to_string(from), bits_of(from), to_string(to), bits_of(to));
  }
  return make_elementwise(setup, {to, [size = size_of(to)](const Batch& batch) {
                                    std::memmove(batch.out, batch.inputs[0], batch.count * size);
                                  }});
}

constexpr Definition kOperators[] = {
    {.name = "BitCast", .make = make_bit_cast, .widening = Widening::Never},
    {.name = "Cast",
     .make = make_cast,
     .upgrade = number_target,
     .widening = Widening::Never,
     .note = "A float out of an integer type's range saturates, or gives zero below 8 bits, and "
             "NaN gives zero in any type that lacks it. A number becomes the shortest string that "
             "reads back as itself, where ONNX Runtime keeps 8 digits, and a string must be a "
             "number and nothing more."},
    {.name = "CastLike", .make = make_cast_like, .inputs = 2, .widening = Widening::Never},
};

}  // namespace

Float8Rounding float8_rounding(const Setup& setup) {
  return {.saturate = setup.attributes().flag("saturate", true),
          .fnuz_infinity_saturates = setup.opset() >= 24,
          .direction = static_cast<Float8Rounding::Direction>(
              setup.choice("round_mode", {"up", "down", "nearest"}))};
}

std::span<const Definition> cast_operators() { return kOperators; }

}  // namespace redshank::ops
