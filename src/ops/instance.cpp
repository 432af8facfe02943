#include "ops/instance.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/rank.h"
#include "compute/copy.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

void check_list(std::string_view what, std::span<Edge* const> edges, Arity arity, bool has_body) {
  if (edges.size() < arity.least || edges.size() > arity.most) {
    const bool too_few = edges.size() < arity.least;
    fail(ErrorCode::InvalidGraph, "has {} {}s, but takes at {} {}.", edges.size(), what,
         too_few ? "least" : "most", too_few ? arity.least : arity.most);
  }
  const std::size_t needed = arity.most == kAnyNumber && !has_body ? edges.size() : arity.least;
  for (std::size_t i = 0; i < needed; ++i) {
    if (edges[i] == nullptr) fail(ErrorCode::InvalidGraph, "cannot do without {} {}.", what, i);
  }
}

/// The value of an input, in the layout that bind asked for.
Tensor arrange(const Binding::Input& input, bool must_align, Crew& crew) {
  const Tensor& value = input.fact->constant;
  if (input.copied_from) {
    Tensor copy = allocate_tensor(value.type(), input.layout);
    compute::copy_elements(view_of(value, {input.layout.shape, *input.copied_from}), copy, crew);
    own_characters(copy);
    return copy;
  }
  if (!must_align || is_aligned(value)) return value;

  const std::span<const std::byte> bytes = footprint(value);
  Ref<Storage> storage = Storage::allocate(bytes.size());
  std::ranges::copy(bytes, storage->owned());
  const std::byte* const data =
      storage->owned() + (static_cast<const std::byte*>(value.data()) - bytes.data());
  return make_tensor(value.type(), layout_of(value), std::move(storage), data);
}

}  // namespace

void check_arity(const Definition& definition, const Node& node) {
  const bool has_body = !node.bodies().empty();
  check_list("input", node.operands(), definition.inputs, has_body);
  check_list("output", node.outputs, definition.outputs, has_body);
}

void check_result_rank(std::size_t rank) {
  if (rank > kHighestRank)
    fail(ErrorCode::Fail, "would give a tensor of {} axes, but the limit is {}.", rank,
         kHighestRank);
}

Extents extents_of(const Fact& fact) {
  std::optional<Extents> extents = fact.shape ? to_numbers(*fact.shape) : std::nullopt;
  if (!extents) fail(ErrorCode::Fail, "could not work out the shape of an output.");
  return std::move(*extents);
}

Instance::Instance(const Node& node) : node_(&node) {
  Setup setup(node);
  operator_ = find_definition(node)->make(setup);
  data_dependent_ = dynamic_cast<const DataDependentOperator*>(operator_.get());
  uses = std::move(setup.uses);
  value_types_ = std::move(setup.output_types);
  for (const ValueType& type : value_types_) output_types_.push_back(type.element);

  for (std::size_t i = 0; i < node.operands().size(); ++i) {
    const Edge* const input = node.inputs[i];
    if (input != nullptr && !input->containers.empty() && !uses[i].any_kind) {
      fail(ErrorCode::InvalidGraph, "needs a tensor as input {}, but '{}' is {}.", i, input->name,
           to_string(input->value_type()));
    }
  }
}

void Instance::infer(std::span<const Fact* const> inputs, std::span<Fact* const> outputs) const {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] == nullptr) continue;
    outputs[i]->type = output_types_[i];
    outputs[i]->shape.reset();
  }
  if (std::ranges::any_of(inputs, [](const Fact* fact) { return fact != nullptr && !fact->shape; }))
    return;

  Inference inference(*node_, inputs, outputs);
  try {
    operator_->infer(inference);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::InvalidArgument || node_->custom) throw;
    throw Error(ErrorCode::Fail, error.what());
  }

  for (const Fact* output : outputs) {
    if (output != nullptr && output->shape) check_result_rank(output->shape->size());
  }
}

bool Instance::evaluate(std::span<const Fact* const> inputs, std::span<Fact* const> outputs,
                        Crew& crew, const std::function<bool(const Binding&)>& approve) const {
  std::vector<Binding::Input> operands(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const Fact* fact = inputs[i]) {
      operands[i] = {fact,
                     fact->constant ? layout_of(fact->constant) : Layout::dense(extents_of(*fact))};
    }
  }

  std::vector<Binding::Output> results(outputs.size());
  bool has_work = false;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] == nullptr) continue;
    results[i] = {.present = true, .layout = Layout::dense(extents_of(*outputs[i]))};
    has_work |= results[i].layout.size() > 0;
  }

  Binding binding{.inputs = operands, .outputs = results, .thread_count = crew.size()};
  const Step step = has_work ? operator_->bind(binding) : Step{};
  if (step && approve && !approve(binding)) return false;

  std::vector<Tensor> values(inputs.size());
  SmallVector<void*> input_data(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == nullptr || !uses[i].by_step) continue;
    values[i] = arrange(operands[i], static_cast<bool>(step), crew);
    input_data[i] = values[i].data();
  }

  SmallVector<void*> output_data(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] == nullptr) continue;
    const Binding::Output& result = results[i];
    outputs[i]->constant = result.view_offset
                               ? view_of(values[0], result.layout, *result.view_offset)
                               : allocate_tensor(output_types_[i], result.layout);
    output_data[i] = outputs[i]->constant.data();
  }

  if (!step) return true;
  const Charge charge(binding.scratch_bytes);
  const Buffer scratch = binding.scratch_bytes > 0 ? Buffer(binding.scratch_bytes) : Buffer();
  step({input_data, output_data, scratch.data(), crew});
  for (const Fact* output : outputs) {
    if (output != nullptr) own_characters(output->constant);
  }
  return true;
}

}  // namespace redshank::ops
