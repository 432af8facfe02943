#pragma once

#include <vector>

#include "base/element_types.h"
#include "compute/indexed_loop.h"

namespace redshank::compute {

/// How an update meets the element that it is sent to. A mean takes in the element and all its
/// updates, and for integers is rounded down.
enum class ScatterReduction { None, Add, Multiply, Max, Min, Mean };

/// Applies updates to the elements of a dense tensor that indices choose. The updates to any one
/// element apply in their order in memory.
class Scatter {
 public:
  struct Form {
    ScatterReduction reduction = ScatterReduction::None;
    ElementType type = ElementType::Float32;
    ElementType index_type = ElementType::Int64;
  };

  /// The types that a reduction serves.
  static TypeSet types_for(ScatterReduction reduction);

  Scatter(Form form, Index data_size, const Layout& updates, const Addressing& addressing,
          int threads);

  [[nodiscard]] Index scratch_bytes() const;

  void operator()(void* data, const void* indices, const void* updates, void* scratch,
                  Crew& crew) const;

 private:
  /// Updates that share no element with any other part's.
  struct Part {
    IndexedLoop loop;
    Index data;  // the offsets at which it starts
    Index indices;
    Index updates;
  };

  Form form_;
  Index data_size_;
  std::vector<Part> parts_;
};

}  // namespace redshank::compute
