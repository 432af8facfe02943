// Decision trees as a model states them, before they are compiled into a Forest.
#pragma once

#include <cstdint>
#include <vector>

#include "base/index.h"

namespace redshank::compute {

/// Every position in it must be in range. Nodes may share children.
struct Trees {
  /// In the order of ONNX's numbers.
  enum class Test : std::uint8_t {
    LessOrEqual,
    Less,
    GreaterOrEqual,
    Greater,
    Equal,
    NotEqual,
    Member,
    Leaf,
  };

  /// So are these.
  enum class Aggregate : std::uint8_t { Average, Sum, Min, Max };

  struct Node {
    Test test = Test::Leaf;
    bool nan_passes = false;
    Index feature = 0;
    double threshold = 0;
    Index if_true = 0;
    Index if_false = 0;
    Index first = 0;  // of a leaf's votes, or of a set's members
    Index count = 0;
  };

  struct Vote {
    double weight = 0;
    Index target = 0;
  };

  std::vector<Index> roots{};
  std::vector<Node> nodes{};
  std::vector<double> members{};
  std::vector<Vote> votes{};

  Index targets = 1;
  Aggregate aggregate = Aggregate::Sum;
  std::vector<double> base{};  // added to the first targets, after aggregating
};

constexpr bool is_additive(Trees::Aggregate aggregate) {
  return aggregate == Trees::Aggregate::Sum || aggregate == Trees::Aggregate::Average;
}

}  // namespace redshank::compute
