#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "redshank/session.h"

namespace redshank {

/// A model's inputs or its outputs, to be found by name.
class Ports {
 public:
  /// `role` is "input" or "output".
  Ports(std::string_view role, std::vector<ValueInfo> infos);
  Ports(const Ports&) = delete;
  Ports& operator=(const Ports&) = delete;

  [[nodiscard]] std::span<const ValueInfo> infos() const { return infos_; }
  [[nodiscard]] std::span<const std::string> names() const { return names_; }

  /// The position of the one called `name`. If there is none, throws an error that suggests one.
  [[nodiscard]] std::size_t find(std::string_view name) const;

 private:
  [[noreturn]] void fail_to_find(std::string_view name) const;

  std::string_view role_;
  std::vector<ValueInfo> infos_;
  std::vector<std::string> names_;
  std::unordered_map<std::string_view, std::size_t> positions_;
};

/// The given values in the model's order, checked against its declarations. `defaults` stand in for
/// the last inputs.
std::vector<Value> arrange_inputs(const Ports& inputs, std::span<const NamedValue> given,
                                  std::span<const Value> defaults = {});

/// An entry for each of the model's outputs: the tensor that the caller supplies, or none.
std::vector<Value> arrange_outputs(const Ports& outputs, std::span<const NamedValue> given);

}  // namespace redshank
