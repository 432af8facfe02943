// What the fuzzers share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include "redshank/error.h"

namespace redshank::fuzz {

/// A field of ModelProto that ONNX does not use. Each is a TensorProto to feed to the input of its
/// name. write_corpus.py has this number too.
inline constexpr std::uint32_t kFeedField = 1000;

/// Far below libFuzzer's limit on one allocation, which so catches what escapes a session's budget.
inline constexpr std::size_t kMemoryLimit = std::size_t{8} << 20U;

/// Whether `work` returns. It may throw only what Redshank promises to.
template <typename Work>
bool succeeds(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace redshank::fuzz
