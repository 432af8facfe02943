// Loads a model, and runs it on inputs that fit its declarations.
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <span>
#include <vector>

#include "formats/onnx_tensor.h"
#include "formats/protobuf.h"
#include "fuzz/fuzzer.h"
#include "redshank/session.h"
#include "session/tooling.h"
#include "value/tensor.h"

namespace redshank::fuzz {
namespace {

using Examples = std::map<std::string_view, Tensor>;

RunOptions run_options;

/// Ends an honest but endless loop. The timer counts processor time, so a busy machine changes
/// nothing.
void restart_watchdog() {
  run_options.terminate = false;
  static_cast<void>(std::signal(SIGVTALRM, [](int) { run_options.terminate = true; }));
  const itimerval limit{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_usec = 50'000}};
  setitimer(ITIMER_VIRTUAL, &limit, nullptr);
}

Examples read_examples(std::span<const std::byte> bytes) {
  formats::Source source(bytes);
  Examples examples;
  try {
    for (const std::string_view stored : formats::find_all(source.main().bytes, kFeedField)) {
      auto [name, value] = formats::read_tensor(stored, source, formats::Ownership::Copy);
      examples[name] = std::move(value);
    }
  } catch (const protozero::exception&) {  // The reader passes over these fields.
    return {};
  }
  return examples;
}

/// The example's shape, as far as the declaration allows.
Extents shape_for(const ValueInfo& input, const Tensor& example) {
  Extents shape = example ? Extents(example.shape()) : Extents{2};
  if (!input.shape) return shape;

  shape.resize(input.shape->size(), 2);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = (*input.shape)[axis].size.value_or(shape[axis]);
  return shape;
}

/// The example's elements, repeated as need be. Without any of the right type, it has zeros.
Tensor make_tensor(ElementType type, const Extents& shape, const Tensor& example) {
  Tensor tensor = Tensor::allocate(type, shape);
  const std::span bytes(static_cast<std::byte*>(tensor.data()), footprint(tensor).size());
  const auto pattern =
      example && example.type() == type ? footprint(example) : std::span<const std::byte>();
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = pattern.empty() ? std::byte{} : pattern[i % pattern.size()];
  return tensor;
}

// NOLINTNEXTLINE(misc-no-recursion)
Value make_value(const ValueInfo& input, std::span<const Container> containers,
                 const Examples& examples) {
  const auto example = [&](const std::string& name) {
    return examples.contains(name) ? examples.at(name) : Tensor();
  };
  const Tensor values = example(input.name);
  if (containers.empty()) return make_tensor(input.type, shape_for(input, values), values);

  const Extents list{values ? values.size() : 2};
  const auto keys = [&](ElementType type) {
    return make_tensor(type, list, example(input.name + " keys"));
  };
  switch (containers.front().kind) {
    case Container::Kind::Map:
      return Map::of(keys(containers.front().key_type), make_tensor(input.type, list, values));
    case Container::Kind::Sparse:
      return SparseTensor::of_coordinates(
          shape_for(input, {}), make_tensor(input.type, list, values), keys(ElementType::Int64));
    case Container::Kind::Optional:
      return values ? make_value(input, containers.subspan(1), examples) : Value();
    default:
      return Sequence::of(std::vector(2, make_value(input, containers.subspan(1), examples)));
  }
}

void load_and_run(std::span<const std::byte> bytes) {
  // The size is a coin that every mutation tosses.
  const bool optimize = bytes.size() % 8 != 0;
  const Session session(bytes, {.threads = 1, .optimize = optimize, .memory_limit = kMemoryLimit});

  Examples examples;
  std::vector<NamedValue> inputs;
  {
    const auto budget = std::make_shared<Budget>(kMemoryLimit / 8);
    const Budget::Scope within(budget.get());
    examples = read_examples(bytes);
    for (const ValueInfo& input : session.inputs())
      inputs.push_back({input.name, make_value(input, input.containers, examples)});
  }

  restart_watchdog();
  // The copy reads every element, and every character of a string.
  for (const Value& output : session.run(inputs, {}, run_options)) tooling::deep_copy(output);
}

}  // namespace
}  // namespace redshank::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace redshank::fuzz;  // NOLINT(google-build-using-namespace)
  succeeds([&] { load_and_run(std::as_bytes(std::span(data, size))); });
  return 0;
}
