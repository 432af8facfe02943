// Registering custom operators, one by one or from a library.

#include "ort/custom_operators.h"

#include <map>

#include "base/library.h"
#include "base/made_once.h"
#include "base/utf8_path.h"
#include "ort/custom_library.h"
#include "ort/kernel.h"
#include "ort/options.h"
#include "ort/served.h"
#include "ort/shape_rule.h"
#include "ort/status.h"

namespace redshank::ort {

struct OrtCustomOpDomain {
  std::shared_ptr<Domain> domain;
};

namespace {

constexpr const char* kEntryPoint = "RegisterCustomOps";

/// The definitions of one name, with what their kernels need.
struct Overloads {
  void infer(NodeInfo& node) const { infer_outputs(choose(definitions, node), node); }

  [[nodiscard]] Function configure(const NodeInfo& node) const {
    const Signature signature = choose(definitions, node);
    const auto kernel = std::make_shared<const Kernel>(
        *signature.op, KernelFacts{session, domain, name, signature.first_opset, node}, libraries);
    return Function::of(
        [kernel](std::span<const Value> inputs) -> Value { return kernel->compute(inputs); });
  }

  std::shared_ptr<const Libraries> libraries;
  std::shared_ptr<const SessionFacts> session;
  std::string domain;
  std::string name;
  std::vector<const OrtCustomOp*> definitions;
};

bool is_for_cpu(const OrtCustomOp& op) {
  const char* const provider =
      op.GetExecutionProviderType != nullptr ? op.GetExecutionProviderType(&op) : nullptr;
  return provider == nullptr || std::string_view(provider) == kCpuProvider;
}

std::string name_of(const OrtCustomOp& op, const Domain& domain) {
  const char* const name = op.GetName != nullptr ? op.GetName(&op) : nullptr;
  if (name == nullptr)
    fail(ErrorCode::InvalidArgument, "A custom operator in '{}' has no name.", domain.name);
  return name;
}

/// Calls a function that registers operators. If it fails, none of them stays.
void call_registration(void* function, OrtSessionOptions& options) {
  const std::size_t before = options.domains.size();
  try {
    call_client(
        [&] { return reinterpret_cast<RegisterCustomOpsFn>(function)(&options, &api_base()); });
  } catch (...) {
    options.domains.resize(before);
    throw;
  }
}

}  // namespace

std::vector<std::shared_ptr<const CustomOperator>> make_operators(const OrtSessionOptions& options,
                                                                  const OrtLogger& logger) {
  std::map<std::pair<std::string, std::string>, std::vector<const OrtCustomOp*>> by_name;
  for (const std::shared_ptr<const Domain>& domain : options.domains) {
    for (const OrtCustomOp* op : domain->definitions) {
      if (is_for_cpu(*op)) by_name[{domain->name, name_of(*op, *domain)}].push_back(op);
    }
  }

  const auto libraries = std::make_shared<const Libraries>(options.libraries);
  const auto session = std::make_shared<const SessionFacts>(SessionFacts{logger, options.config});
  std::vector<std::shared_ptr<const CustomOperator>> operators;
  for (const auto& [key, definitions] : by_name) {
    const auto& [domain, name] = key;
    const Overloads overloads{libraries, session, domain, name, definitions};
    operators.push_back(std::make_shared<const CustomOperator>(
        CustomOperator{domain, name, std::bind_front(&Overloads::infer, overloads),
                       std::bind_front(&Overloads::configure, overloads)}));
  }
  return operators;
}

std::vector<std::shared_ptr<const CustomOperator>> load_custom_library(
    const std::filesystem::path& path) {
  // Never destroyed, as a kernel may log while the process exits.
  const auto& sink = made_once([] { return std::make_shared<const LogSink>(); });

  OrtSessionOptions options;
  RegisterCustomOpsLibrary_V2(options, path.native());
  return make_operators(options, {sink, ORT_LOGGING_LEVEL_WARNING, ""});
}

void CreateCustomOpDomain(std::string_view name, OrtCustomOpDomain*& out) {
  out = new OrtCustomOpDomain{std::make_shared<Domain>(Domain{std::string(name)})};
}

void ReleaseCustomOpDomain(OrtCustomOpDomain* domain) { delete domain; }

void CustomOpDomain_Add(OrtCustomOpDomain& domain, const OrtCustomOp& op) {
  domain.domain->definitions.push_back(&op);
}

void AddCustomOpDomain(OrtSessionOptions& options, OrtCustomOpDomain& domain) {
  options.domains.push_back(domain.domain);
}

void RegisterCustomOpsLibrary_V2(OrtSessionOptions& options, PathView name) {
  const std::filesystem::path path(name);
  const std::shared_ptr<void> library(system::open_library(path), system::close_library);
  void* const function = system::find_symbol(library.get(), kEntryPoint);
  if (function == nullptr)
    fail(ErrorCode::Fail, "The library {} has no {}.", path.string(), kEntryPoint);

  // Even a registration that fails may have left the library's functions in the options.
  options.libraries.push_back(library);
  call_registration(function, options);
}

/// The handle is the client's to close. Options and sessions have their own.
void RegisterCustomOpsLibrary(OrtSessionOptions& options, std::string_view name, void*& handle) {
  handle = nullptr;
  const std::filesystem::path path = utf8_path(name);
  RegisterCustomOpsLibrary_V2(options, path.native());
  handle = system::open_library(path);
}

void RegisterCustomOpsUsingFunction(OrtSessionOptions& options, std::string_view name) {
  void* const function = system::find_program_symbol(std::string(name));
  if (function == nullptr) fail(ErrorCode::Fail, "The program exports no function '{}'.", name);
  call_registration(function, options);
}

}  // namespace redshank::ort
