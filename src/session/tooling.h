// What the library exports for Redshank's own command line. None of it is promised to stay.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "redshank/session.h"
#include "runtime/profile.h"

namespace redshank::tooling {

/// Runs once to warm up and then `runs` times, and returns the profile of the median run.
REDSHANK_API runtime::Profile profile(const Session& session, std::span<const NamedValue> inputs,
                                      int runs);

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
