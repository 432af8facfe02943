// What the library exports for Redshank's own command line and C ABI. None of it is promised to
// stay.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/host_threads.h"
#include "formats/amendments.h"
#include "gpu/tuning_result.h"
#include "redshank/session.h"
#include "runtime/profile.h"

namespace redshank::tooling {

// Session's constructors, for a model that is amended as it is read, and that may run on a
// host's pool.
REDSHANK_API Session load(const std::filesystem::path& path, const SessionOptions& options,
                          const formats::Amendments& amendments,
                          const std::shared_ptr<ThreadPool>& pool = {});
REDSHANK_API Session load(std::span<const std::byte> bytes, const SessionOptions& options,
                          const formats::Amendments& amendments,
                          const std::shared_ptr<ThreadPool>& pool = {});

/// As make_host_pool(), with the workers that SessionOptions::threads of this value calls for.
REDSHANK_API std::shared_ptr<ThreadPool> make_pool(int threads, const ThreadStarter& start);

/// Calls task(index) for each index in [0, count). Within a custom operator, it does so on the
/// threads of the run.
REDSHANK_API void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task);

/// The same value, whose tensors are dense and share no memory with it.
REDSHANK_API Value deep_copy(const Value& value);

/// Makes the random operators that have no seed of their own repeatable, in the sessions that load
/// from now on.
REDSHANK_API void set_seed(std::int64_t seed);

/// What the model says that an input or output stands for, such as "IMAGE". It is usually empty.
REDSHANK_API std::string_view denotation(const Session& session, std::string_view name);

/// Whether a run may take long enough to be worth interrupting: the model has a Loop or 16 MB of
/// weights, or the inputs come to 1 MB.
REDSHANK_API bool may_take_long(const Session& session, std::span<const NamedValue> inputs);

/// Runs once to warm up and then `runs` times, and returns the profile of the median run.
REDSHANK_API runtime::Profile profile(const Session& session, std::span<const NamedValue> inputs,
                                      int runs);

/// Runs once on the session's device, and searches the sizes of each kernel that it meets. Gives
/// the file that the winners are stored in.
REDSHANK_API std::filesystem::path tune(
    const Session& session, std::span<const NamedValue> inputs,
    const std::function<void(const gpu::TuningResult&)>& listener);

/// How often each of the optimiser's patterns was rewritten, by its name.
REDSHANK_API std::map<std::string_view, int> rewrites(const Session& session);

/// The name and the value in a file that holds one ONNX TensorProto.
REDSHANK_API std::pair<std::string, Tensor> read_tensor(const std::filesystem::path& path);

/// The type of an input or output as ONNX Runtime spells it: "seq(tensor(float))".
REDSHANK_API std::string type_name(const ValueInfo& info);

/// The name of the kernels in use.
REDSHANK_API std::string_view instruction_set();

/// The threads that a session uses unless it is told otherwise.
REDSHANK_API int default_thread_count();

/// The most GFLOP/s, and the most GB/s from memory, that this many threads achieve.
REDSHANK_API std::pair<double, double> measure_peaks(int threads);

}  // namespace redshank::tooling
