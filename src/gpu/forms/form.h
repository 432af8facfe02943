// The device's forms of operators, by family.
#pragma once

#include <algorithm>
#include <memory>

#include "gpu/context.h"
#include "runtime/backend.h"

namespace redshank::gpu {

using Form = std::unique_ptr<runtime::DeviceForm>;

/// A node that the device is asked to run. The context and the operator outlast its form.
struct Request {
  Context& context;
  FloatStorage floats;
  const ops::Operator& op;
  const Node& node;
  std::span<const ops::InputUse> uses;

  /// Whether inputs [0, count) are float32, as far as they are there.
  [[nodiscard]] bool has_floats(std::size_t count) const {
    return std::ranges::all_of(
        node.operands().first(std::min(count, node.inputs.size())),
        [](const Edge* input) { return input == nullptr || input->type == ElementType::Float32; });
  }

  /// Whether input i is known to have at most this many axes.
  [[nodiscard]] bool has_rank_up_to(std::size_t i, std::size_t most) const {
    const std::optional<Shape>& shape = node.inputs[i]->shape;
    return shape && shape->size() <= most;
  }
};

// Each gives null unless the node is of its family, and the device serves it.
Form attention_form(const Request& request);
Form elementwise_form(const Request& request);
Form movement_form(const Request& request);
Form normalization_form(const Request& request);
Form pooling_form(const Request& request);
Form product_form(const Request& request);
Form reduction_form(const Request& request);

struct Traits {
  bool pays_for_transfers = false;
  std::optional<std::size_t> host_input{};
};

/// A form that prepares nothing.
Form make_form(std::function<ops::Step(ops::Binding&)> bind, Traits traits = {});

}  // namespace redshank::gpu
