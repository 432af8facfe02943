// One node's instance of an OrtCustomOp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ort/environment.h"
#include "ort/key_values.h"
#include "ort/value.h"
#include "redshank/function.h"

namespace redshank::ort {

/// What a session tells its custom operators about itself.
struct SessionFacts {
  OrtLogger logger;
  Entries config;
};

struct KernelFacts {
  std::shared_ptr<const SessionFacts> session;
  std::string domain;
  std::string op_type;
  std::int64_t since_version;
  NodeInfo node;                      // without its constants
  std::vector<OrtValue> constants{};  // which are here, in the client's form
};

/// What a client is given of a copy lasts as long as any other copy.
struct OrtKernelInfo {
  std::shared_ptr<const KernelFacts> facts;
};

class Kernel {
 public:
  /// `code` keeps the operator's code loaded.
  Kernel(const OrtCustomOp& op, KernelFacts facts, std::shared_ptr<const void> code);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  /// Takes and gives the engine's values.
  [[nodiscard]] Tuple compute(std::span<const Value> inputs) const;

 private:
  std::shared_ptr<const void> code_;
  const OrtCustomOp& op_;
  OrtKernelInfo info_;
  std::vector<std::pair<int, int>> aliases_;  // each an input, and the output that starts as it
  void* state_ = nullptr;
};

}  // namespace redshank::ort
