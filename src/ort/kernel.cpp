// Creating and running a kernel, and the functions that it calls as it runs.

#include "ort/kernel.h"

#include <algorithm>
#include <cstring>

#include "ort/elements.h"
#include "ort/served.h"
#include "ort/status.h"
#include "session/tooling.h"

namespace redshank::ort {

struct OrtKernelContext {
  const KernelFacts& facts;
  std::span<const std::pair<int, int>> aliases;
  std::vector<OrtValue> inputs{};
  std::vector<OrtValue> outputs{};  // each holds nothing until the kernel asks for it
};

namespace {

std::vector<std::pair<int, int>> read_aliases(const OrtCustomOp& op) {
  std::vector<std::pair<int, int>> aliases;
  if (member_since(op, kAliasesSince, &OrtCustomOp::GetAliasMap) == nullptr) return aliases;

  int* inputs = nullptr;
  int* outputs = nullptr;
  const std::size_t count = op.GetAliasMap(&inputs, &outputs);
  for (std::size_t i = 0; i < count; ++i) aliases.emplace_back(inputs[i], outputs[i]);
  if (count > 0 && op.ReleaseAliasMap != nullptr) op.ReleaseAliasMap(inputs, outputs);
  return aliases;
}

/// A kernel need not write an output that it declares to be an alias of an input.
void copy_alias(const OrtValue& input, const Tensor& target) {
  if (!input.held || !is_plain(target.type()) || !is_plain(input.tensor().type())) return;
  const Tensor source = input.tensor();
  const std::size_t size = std::min(client_size(source.type(), source.shape()),
                                    client_size(target.type(), target.shape()));
  if (size > 0) std::memcpy(target.data(), source.data(), size);
}

}  // namespace

Kernel::Kernel(const OrtCustomOp& op, KernelFacts facts, std::shared_ptr<const void> code)
    : code_(std::move(code)), op_(op), aliases_(read_aliases(op)) {
  const auto create = member_since(op, kStatusesSince, &OrtCustomOp::CreateKernelV2);
  const auto run = member_since(op, kStatusesSince, &OrtCustomOp::KernelComputeV2);
  if ((create == nullptr && op.CreateKernel == nullptr) ||
      (run == nullptr && op.KernelCompute == nullptr)) {
    fail(ErrorCode::Fail, "Its operator lacks a function to create a kernel, or one to run it.");
  }

  for (Tensor& constant : std::exchange(facts.node.constants, {}))
    facts.constants.push_back(OrtValue::of(std::move(constant)));
  info_.facts = std::make_shared<const KernelFacts>(std::move(facts));

  const OrtApi* const api = api_base().GetApi(op.version);
  call_client([&]() -> OrtStatus* {
    if (create != nullptr) return create(&op, api, &info_, &state_);
    state_ = op.CreateKernel(&op, api, &info_);
    return nullptr;
  });
}

Kernel::~Kernel() {
  if (op_.KernelDestroy != nullptr) op_.KernelDestroy(state_);
}

Tuple Kernel::compute(std::span<const Value> inputs) const {
  OrtKernelContext context{*info_.facts, aliases_};
  context.inputs.reserve(inputs.size());
  for (const Value& input : inputs) context.inputs.push_back(OrtValue::of(input));
  context.outputs.resize(context.facts.node.outputs.size());

  const auto run = member_since(op_, kStatusesSince, &OrtCustomOp::KernelComputeV2);
  call_client([&]() -> OrtStatus* {
    if (run != nullptr) return run(state_, &context);
    op_.KernelCompute(state_, &context);
    return nullptr;
  });

  std::vector<Value> results(context.outputs.size());
  std::ranges::transform(context.outputs, results.begin(), &OrtValue::for_engine);
  return Tuple::of(results);
}

void KernelContext_GetInputCount(const OrtKernelContext& context, std::size_t& out) {
  out = context.inputs.size();
}

void KernelContext_GetOutputCount(const OrtKernelContext& context, std::size_t& out) {
  out = context.outputs.size();
}

/// Gives null for an input that the node leaves out.
void KernelContext_GetInput(const OrtKernelContext& context, std::size_t index,
                            const OrtValue*& out) {
  const bool is_present = index < context.inputs.size() && context.inputs[index].held;
  out = is_present ? &context.inputs[index] : nullptr;
}

/// Gives null for an output that the node leaves out.
void KernelContext_GetOutput(OrtKernelContext& context, std::size_t index,
                             const std::int64_t* extents, std::size_t rank, OrtValue*& out) {
  out = nullptr;
  const std::vector<ValueInfo>& declared = context.facts.node.outputs;
  if (index >= declared.size() || declared[index].name.empty()) return;

  const Tensor::Sizes shape = array_of("sizes", extents, rank);
  OrtValue& output = context.outputs[index];
  if (!output.held) {
    output.held = allocate_for_client(declared[index].type, shape);
    for (const auto& [from, to] : context.aliases) {
      if (std::cmp_equal(to, index))
        copy_alias(item_at("input", context.inputs, from), output.tensor());
    }
  } else if (!std::ranges::equal(output.tensor().shape(), shape)) {
    fail(ErrorCode::Fail, "Output {} has the shape {} already, and cannot take {}.", index,
         to_string(output.tensor().shape()), to_string(shape));
  }
  out = &output;
}

void KernelContext_GetLogger(const OrtKernelContext& context, const OrtLogger*& out) {
  out = &context.facts.session->logger;
}

void KernelContext_GetAllocator(const OrtKernelContext& /*context*/, const OrtMemoryInfo& memory,
                                OrtAllocator*& out) {
  out = make_allocator(memory);
}

/// The kernel frees the buffer, through any of this library's allocators.
void KernelContext_GetScratchBuffer(const OrtKernelContext& /*context*/,
                                    const OrtMemoryInfo& memory, std::size_t size, void*& out) {
  check_is_on_cpu(memory);
  out = allocate_bytes(default_allocator(), size);
}

/// The indices are dealt into at most `batches` runs, each on one thread. Zero sets no limit.
void KernelContext_ParallelFor(const OrtKernelContext& /*context*/,
                               void (*task)(void*, std::size_t), std::size_t count,
                               std::size_t batches, void* argument) {
  if (task == nullptr || count == 0) return;
  const std::size_t length = batches == 0 ? 1 : (count - 1) / batches + 1;
  tooling::parallel_for((count - 1) / length + 1, [&](std::size_t batch) {
    const std::size_t last = std::min(count, (batch + 1) * length);
    for (std::size_t index = batch * length; index < last; ++index) task(argument, index);
  });
}

// The CPU has no streams, and so none of their resources.

void KernelContext_GetGPUComputeStream(const OrtKernelContext& /*context*/, void*& out) {
  out = nullptr;
}

void KernelContext_GetSyncStream(const OrtKernelContext& /*context*/, OrtSyncStream*& out) {
  out = nullptr;
}

void KernelContext_GetResource(const OrtKernelContext& /*context*/, int /*version*/, int id,
                               void*& out) {
  out = nullptr;
  fail(ErrorCode::InvalidArgument, "The CPU has no stream to hold the resource {}.", id);
}

}  // namespace redshank::ort
