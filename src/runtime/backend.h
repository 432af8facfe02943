// What a device offers the runtime: its own forms of some operators.
//
// A node keeps its operator, for the shape rule. The form only takes over preparing and binding,
// and its step is given the device's addresses.
#pragma once

#include <memory>

#include "base/accelerator.h"
#include "ops/instance.h"

namespace redshank::runtime {

class DeviceForm {
 public:
  DeviceForm() = default;
  DeviceForm(const DeviceForm&) = delete;
  DeviceForm& operator=(const DeviceForm&) = delete;
  virtual ~DeviceForm() = default;

  // As for an operator.
  virtual void prepare(ops::Preparation& /*preparation*/) {}
  virtual ops::Step bind(ops::Binding& binding) const = 0;

  /// Whether the step wants input i in the host's memory.
  [[nodiscard]] virtual bool reads_on_host(std::size_t /*i*/) const { return false; }

  /// Whether it computes enough to pay for moving its operands.
  [[nodiscard]] virtual bool pays_for_transfers() const { return false; }
};

class Backend {
 public:
  struct Options {
    /// For weights, and for values that stay within a segment.
    FloatStorage floats = FloatStorage::Float32;
    /// Whether what the device lacks may run on the CPU. Arithmetic on shapes always does.
    bool cpu_fallback = true;
  };

  Backend(std::shared_ptr<Accelerator> accelerator, Options chosen)
      : device(std::move(accelerator)), options(chosen) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Null if the device has none. It may refer to the instance's operator and node.
  [[nodiscard]] virtual std::unique_ptr<DeviceForm> form_of(const ops::Instance& instance) = 0;

  const std::shared_ptr<Accelerator> device;
  const Options options;
};

}  // namespace redshank::runtime
