// The custom operators in a session's options, as the engine's.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ort/types.h"
#include "redshank/function.h"

namespace redshank::ort {

/// Options share a domain with the client, which may add to it until a session is created.
struct Domain {
  std::string name;
  std::vector<const OrtCustomOp*> definitions{};
};

/// Each handle keeps a library loaded.
using Libraries = std::vector<std::shared_ptr<void>>;

/// An operator for each name that has a definition for the CPU. They keep the libraries loaded.
std::vector<std::shared_ptr<const CustomOperator>> make_operators(const OrtSessionOptions& options,
                                                                  const OrtLogger& logger);

}  // namespace redshank::ort
