// Loading and running a model. This header brings in the rest of the API.
#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "redshank/description.h"
#include "redshank/device.h"
#include "redshank/error.h"
#include "redshank/export.h"
#include "redshank/function.h"
#include "redshank/sparse_tensor.h"
#include "redshank/value.h"

namespace redshank {

/// Redshank's version, such as "1.2.3".
REDSHANK_API std::string_view version() noexcept;

enum class Precision {
  /// Arithmetic is never narrower than the model asks.
  Full,
  /// Products with constant weights may round both sides to bfloat16, on processors that multiply
  /// those. With weights that are quantised in blocks, they may round activations to int8.
  Fast,
};

struct SessionOptions {
  /// The threads that one run may use, the caller's included. 0 means one for each available core.
  /// Results do not depend on it.
  int threads = 0;

  /// Whether to simplify the graph and fuse its operators.
  bool optimize = true;

  /// Whether convolutions may use Winograd's algorithm. It is faster, but rounds more, and spreads
  /// a NaN or an infinity across a tile of the output.
  bool winograd = true;

  /// The most bytes that the session's weights, and the values and scratch of all its runs, may
  /// take at once. 0 means no limit. What would pass it throws std::bad_alloc, as any failed
  /// allocation does. Outputs count until they are returned.
  std::size_t memory_limit = 0;

  Precision precision = Precision::Full;

  /// The first of these that is there runs the model, and otherwise the CPU does. Each that is
  /// passed over leaves a warning on the session.
  std::vector<Provider> providers{};

  /// Whether the CPU runs what a GPU cannot. Without that, such a model fails to load.
  bool cpu_fallback = true;

  /// The other file of a Caffe or MXNet model. Without this, it is looked for beside the first.
  std::filesystem::path companion{};

  /// The values to give as outputs, by name, in place of the model's own.
  std::vector<std::string> outputs{};
};

struct RunOptions {
  /// Set this from any thread to make the runs that were given these options throw.
  std::atomic<bool> terminate = false;
};

struct NamedValue {
  std::string_view name;
  Value value{};

  /// For an output without a value: it is made on the session's device, if there is one. The run
  /// may then return before the device has finished.
  bool on_device = false;
};

struct SessionState;

/// A loaded model. Any number of threads may run it at once, with inputs of different shapes.
/// Failures throw Error, and leave the session as it was.
class Session {
 public:
  /// Loads an ONNX, Caffe, TensorFlow or MXNet model. Once this returns, its files may be changed
  /// or removed.
  REDSHANK_API explicit Session(const std::filesystem::path& path,
                                const SessionOptions& options = {});

  /// Loads the contents of an ONNX file, which are needed only until this returns.
  REDSHANK_API explicit Session(std::span<const std::byte> bytes,
                                const SessionOptions& options = {});

  /// A session that has been moved from may only be assigned to or destroyed.
  REDSHANK_API Session(Session&& other) noexcept;
  REDSHANK_API Session& operator=(Session&& other) noexcept;
  REDSHANK_API ~Session();

  [[nodiscard]] REDSHANK_API std::span<const ValueInfo> inputs() const noexcept;
  [[nodiscard]] REDSHANK_API std::span<const ValueInfo> outputs() const noexcept;
  [[nodiscard]] REDSHANK_API const ModelMetadata& metadata() const noexcept;

  /// The GPU that it runs on, if any.
  [[nodiscard]] REDSHANK_API std::optional<Device> device() const;

  /// Why each provider before that one was passed over.
  [[nodiscard]] REDSHANK_API std::span<const std::string> warnings() const noexcept;

  /// The weights that a run may replace, by naming them among its inputs. The first run that does
  /// so compiles the model a second time.
  [[nodiscard]] REDSHANK_API std::span<const ValueInfo> overridable_initializers() const noexcept;

  /// Returns the named outputs, or all of them if none is named. They are dense, own their memory
  /// and may outlive the session. The inputs may come in any order, with any strides and alignment.
  /// An optional one may be left out.
  [[nodiscard]] REDSHANK_API std::vector<Value> run(
      const std::vector<NamedValue>& inputs, const std::vector<std::string_view>& output_names = {},
      const RunOptions& options = {}) const;

  /// Computes the outputs that `outputs` names. An entry without a value is given a new one. Any
  /// other is written to: it must have the right type and shape, but may be strided or overlap an
  /// input.
  REDSHANK_API void run_into(std::span<const NamedValue> inputs, std::span<NamedValue> outputs,
                             const RunOptions& options = {}) const;

 private:
  friend struct SessionState;
  explicit Session(std::unique_ptr<const SessionState> state) noexcept;

  std::unique_ptr<const SessionState> state_;
};

}  // namespace redshank
