// The functions that a model defines for itself, and what a call binds.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/index.h"

namespace redshank::formats {

/// The version at which a model or a function imports each operator domain.
using Opsets = std::map<std::string_view, Index>;

/// The name that Redshank has for an operator domain.
inline std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

/// Adds an OperatorSetIdProto to `opsets`.
void read_opset(std::string_view bytes, Opsets& opsets);

/// A FunctionProto, whose parts are read at each call.
struct Function {
  std::string_view name;
  std::size_t size = 0;  // in the file
  Opsets opsets{};
  std::vector<std::string_view> inputs{};
  std::vector<std::string_view> outputs{};
  std::vector<std::string_view> nodes{};
  std::vector<std::string_view> defaults{};  // AttributeProtos
};

/// By domain, name and overload.
using Functions =
    std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Function>;

/// Adds a FunctionProto to `functions`.
void read_function(std::string_view bytes, Functions& functions);

struct Frame;

/// An AttributeProto. If it was passed to a function, it has another name where it is used, and its
/// graph still belongs to the frame in which it was written.
struct StoredAttribute {
  std::string_view bytes;
  const Frame* frame;
  std::string_view new_name{};
};

/// The model's graph or one call of a function, with the bodies that are written in it. Each has
/// its own names for values, its own opsets and its own attributes to refer to.
struct Frame {
  const Opsets& opsets;

  // These are a call's.
  const Function* function = nullptr;
  const Frame* caller = nullptr;
  std::string name{};  // which goes before those of its nodes
  std::map<std::string_view, StoredAttribute> arguments{};

  /// The version of a domain, which is the caller's unless this imports it, or else 0.
  [[nodiscard]] Index opset_of(std::string_view domain) const;

  /// Whether this is a call of `callee`, or lies within one.
  [[nodiscard]] bool is_within(const Function& callee) const;
};

}  // namespace redshank::formats
