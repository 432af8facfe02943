// Fills the table from slots.inc. No exception gets past the functions here.

#include <cstdio>
#include <string>
#include <utility>

#include "base/made_once.h"
#include "ort/served.h"
#include "ort/status.h"
#include "redshank/session.h"

namespace redshank::ort {
namespace {

enum class Slot {
#define REDSHANK_SLOT(treatment, name, ...) name,
#include "ort/slots.inc"
#undef REDSHANK_SLOT
};

constexpr const char* kNames[] = {
#define REDSHANK_SLOT(treatment, name, ...) #name,
#include "ort/slots.inc"
#undef REDSHANK_SLOT
};

const char* name_of(Slot slot) { return kNames[static_cast<int>(slot)]; }

/// Calls `action`, and turns an exception into a status, or into zero where there can be none.
template <typename Result, typename Action>
CType<Result> guard(const Action& action) noexcept {
  try {
    if constexpr (std::is_same_v<Result, Status>) {
      action();
      return nullptr;
    } else {
      return action();
    }
  } catch (...) {
    if constexpr (std::is_same_v<Result, Status>) {
      return current_status();
    } else {
      return Result();
    }
  }
}

[[noreturn, gnu::cold]] void fail_on_null(Slot slot, std::size_t position) {
  fail(ErrorCode::InvalidArgument, "Argument {} of {} is null.", position + 1, name_of(slot));
}

/// An argument, as the parameter that slots.inc declares for it.
template <typename Parameter>
Parameter from_c(CType<Parameter> argument, Slot slot, std::size_t position) {
  if constexpr (!std::is_same_v<Parameter, CType<Parameter>>) {
    if (argument == nullptr) fail_on_null(slot, position);
  }
  if constexpr (std::is_reference_v<Parameter>) {
    return *argument;
  } else {
    return argument;
  }
}

[[gnu::noinline]] OrtStatus* refusal(Slot slot) noexcept {
  return guard<Status>(
      [&] { fail(ErrorCode::NotImplemented, "Redshank does not implement {}.", name_of(slot)); });
}

OrtStatus* refuse_later() noexcept {
  return CreateStatus(
      ORT_NOT_IMPLEMENTED,
      "Redshank does not implement this function, which is newer than any it knows.");
}

/// Gives an ignored function's result, if it makes an object. Nothing ever looks into it.
template <typename Parameter>
void give_placeholder(CType<Parameter> argument) {
  static char placeholder;
  if constexpr (std::is_reference_v<Parameter> &&
                std::is_pointer_v<std::remove_reference_t<Parameter>>) {
    if (argument == nullptr) return;
    *argument = reinterpret_cast<std::remove_reference_t<Parameter>>(&placeholder);
  }
}

/// The three things that may stand in a slot.
template <Slot Which, typename Signature>
struct Entry;

template <Slot Which, typename Result, typename... Parameters>
struct Entry<Which, Result(Parameters...)> {
  template <auto Function>
  static CType<Result> serve(CType<Parameters>... arguments) noexcept {
    const auto call = [&]<std::size_t... Positions>(std::index_sequence<Positions...>) {
      return Function(from_c<Parameters>(arguments, Which, Positions)...);
    };
    return guard<Result>([&] { return call(std::index_sequence_for<Parameters...>()); });
  }

  static CType<Result> ignore(CType<Parameters>... arguments) noexcept {
    (give_placeholder<Parameters>(arguments), ...);
    return CType<Result>();
  }

  static CType<Result> refuse(CType<Parameters>...) noexcept {
    if constexpr (std::is_same_v<Result, Status>) {
      return refusal(Which);
    } else {
      return Result();
    }
  }
};

constexpr OrtApi kApi = [] {
  OrtApi api{};
#define REDSHANK_ENTRY_Served(name) serve<name>
#define REDSHANK_ENTRY_Ignored(name) ignore
#define REDSHANK_ENTRY_Refused(name) refuse
#define REDSHANK_SLOT(treatment, name, ...) \
  api.name = Entry<Slot::name, __VA_ARGS__>::REDSHANK_ENTRY_##treatment(name);
#include "ort/slots.inc"
#undef REDSHANK_SLOT
  api.later.fill(refuse_later);
  return api;
}();

const OrtApi* get_api(std::uint32_t version) noexcept {
  if (version >= 1 && version <= kApiVersion) return &kApi;
  std::fprintf(stderr,
               "redshank: the program asks for version %u of ONNX Runtime's API, but only 1 to %u "
               "are served.\n",
               version, kApiVersion);
  return nullptr;
}

/// Clients parse this, and some ask for the API of its minor version.
const char* get_version_string() noexcept {
  static_assert(kApiVersion == 32);
  return "1.32.0";
}

constexpr OrtApiBase kApiBase{get_api, get_version_string};

}  // namespace

const char* GetBuildInfoString() {
  // Never destroyed, as a client may ask while the process exits.
  const std::string& info = made_once([] {
    return text("Redshank {}, standing in for ONNX Runtime {}", version(), get_version_string());
  });
  return info.c_str();
}

const OrtApiBase& api_base() noexcept { return kApiBase; }

}  // namespace redshank::ort
