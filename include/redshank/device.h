// GPUs, and tensors in their memory. docs/gpu.md is their manual.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "redshank/export.h"
#include "redshank/value.h"

namespace redshank {

inline constexpr const char* kCpuProvider = "CPUExecutionProvider";
inline constexpr const char* kOpenClProvider = "OpenCLExecutionProvider";
inline constexpr const char* kGlesProvider = "GLESExecutionProvider";

/// Where to run, as ONNX Runtime asks for it. The GPUs' options are:
///
///   device_id            Which device, from "0". GPUs come before any software device.
///   float16_storage      "1" stores weights and intermediate values as float16.
///   user_compute_stream  For OpenCL: an in-order cl_command_queue to run on, as a decimal number.
struct Provider {
  std::string name;
  std::map<std::string, std::string> options{};
};

class Accelerator;

/// A counted handle to a GPU. Its work is queued, and runs in order.
///
/// A tensor in its memory can be an input or an output of a session, or an image. Its data() is an
/// address that only Redshank can follow.
class REDSHANK_API Device {
 public:
  /// Throws, and says why, if there is no such device. Equal requests give the same one.
  explicit Device(const Provider& provider);

  /// The device that a tensor is on, unless that is the host.
  static std::optional<Device> of(const Tensor& tensor);

  /// "opencl" or "gles".
  [[nodiscard]] std::string_view kind() const;

  /// What the driver calls it.
  [[nodiscard]] std::string name() const;

  /// Whether it is the CPU, behind a GPU's API.
  [[nodiscard]] bool is_software() const;

  /// A dense tensor whose elements are not initialised.
  [[nodiscard]] Tensor allocate(ElementType type, Tensor::Sizes shape) const;

  /// A dense copy of a tensor, from anywhere.
  [[nodiscard]] Tensor upload(const Tensor& tensor) const;

  /// Waits for all the work so far, and throws if any of it failed.
  void wait() const;

  // The rest is for OpenCL alone. Its handles are passed as void*.

  /// The cl_command_queue, which tells the context. It is not retained for the caller.
  [[nodiscard]] void* queue() const;

  /// A dense tensor in a cl_mem of that context, which it retains.
  [[nodiscard]] Tensor borrow(void* buffer, ElementType type, Tensor::Sizes shape,
                              std::size_t byte_offset = 0) const;

  struct Place {
    void* buffer;  // a cl_mem, which may be given to another tensor once this one is gone
    std::size_t byte_offset;
  };
  [[nodiscard]] Place place_of(const Tensor& tensor) const;

  /// Has all later work wait for a cl_event.
  void wait_for(void* event) const;

  /// A cl_event that completes with the work so far. The caller releases it.
  [[nodiscard]] void* event() const;

  /// Waits, and gives the host a view of a tensor's memory. Nothing on the device may use the
  /// tensor until the view is gone.
  [[nodiscard]] Tensor map(const Tensor& tensor) const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend struct SessionState;
  explicit Device(std::shared_ptr<Accelerator> device) noexcept : device_(std::move(device)) {}

  std::shared_ptr<Accelerator> device_;
};

/// A dense copy in the host's memory, from anywhere.
REDSHANK_API Tensor download(const Tensor& tensor);

/// Copies between tensors of one type and shape, wherever each is. They must not overlap.
REDSHANK_API void copy(const Tensor& from, const Tensor& to);

}  // namespace redshank
