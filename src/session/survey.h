// What a model's files hold. A model need not be one that Redshank can run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "redshank/session.h"

namespace redshank::tooling {

struct SurveyedNode {
  std::string op_type;  // after its domain, unless that is the standard one
  std::string name;
  std::vector<std::string> inputs;  // with what its bodies read from outside
  std::vector<std::string> outputs;
};

struct Survey {
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  ModelMetadata metadata;
  bool is_translated = false;  // from another framework's format
  std::map<std::string, std::int64_t> opsets;

  /// Of the main graph, with functions inlined, in an order in which they can run.
  std::vector<SurveyedNode> nodes;

  std::map<std::string, std::int64_t> operators;   // how many nodes each has, in bodies too
  std::map<std::string, std::int64_t> parameters;  // how many elements of each type
};

REDSHANK_API Survey survey(const std::filesystem::path& path, const SessionOptions& options);

using Weights = std::vector<std::pair<std::string, Tensor>>;

/// Copies of the weights that a model uses, as its own format names and stores them.
REDSHANK_API Weights read_weights(const std::filesystem::path& path, const SessionOptions& options);

}  // namespace redshank::tooling
