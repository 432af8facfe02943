// A graph as the runtime sees it: numbered values, and operations cut into segments.
//
// Within a segment, every shape follows from the shapes of what it imports, so all its memory can
// be planned before it runs. A segment ends where a shape depends on data that it computes. Most
// models are one segment.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "compute/weight_store.h"
#include "graph/graph.h"
#include "ops/instance.h"
#include "runtime/backend.h"

namespace redshank::runtime {

using ValueId = std::size_t;
inline constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

struct Plan;

struct Operation {
  ops::Instance instance;
  SmallVector<ValueId> inputs{};  // kNone where one is left out
  SmallVector<ValueId> outputs{};

  /// Whether bind computes it. That is so if a shape rule needs its result and, beside a device,
  /// for all that follows from shapes alone, which then need not be uploaded at every run.
  bool at_bind = false;
  std::vector<std::unique_ptr<Plan>> bodies{};
  std::unique_ptr<DeviceForm> form{};  // set if it runs on the device

  [[nodiscard]] bool reads(std::size_t i) const {
    return inputs[i] != kNone && (instance.uses[i].by_rule || instance.uses[i].by_step);
  }
  [[nodiscard]] bool reads_on_device(std::size_t i) const {
    return form && inputs[i] != kNone && instance.uses[i].by_step && !form->reads_on_host(i);
  }
};

struct PlannedValue {
  Edge* edge;
  bool is_constant;
  Layout layout{};               // of a constant
  std::size_t producer = kNone;  // an operation
  std::size_t last_read = 0;     // an operation, or kNone if the graph gives it out

  /// The operation that would like it written straight into its output.
  std::size_t joined_by = kNone;

  bool exported = false;
  bool on_device = false;  // as its producer is
  Tensor uploaded{};       // of a constant that the device reads

  /// An input of the graph whose memory this may be: nothing but the producer reads its elements.
  ValueId may_update = kNone;
};

struct Segment {
  struct Import {
    ValueId value;
    bool by_rule;  // its elements, as well as its shape, decide the segment's shapes
  };

  std::size_t first;  // operations [first, last)
  std::size_t last;
  bool data_dependent = false;  // one operation, which finds its own shapes as it runs
  std::vector<Import> imports{};
  std::vector<ValueId> exports{};
  std::vector<std::size_t> joins{};  // the operations that values may be joined by
  std::vector<ValueId> finished{};   // what no later segment needs
};

struct Plan {
  /// `path` tells a body from every other graph of the model.
  explicit Plan(Body compiled, Backend* device = nullptr, std::string path = {});

  /// Packs weights, and moves every other constant that is read into memory of the plan's own.
  void prepare(compute::WeightStore& store, ops::Liberties liberties, Crew& crew);

  Body graph;
  Backend* backend;  // null if all runs on the CPU
  std::string scope;
  std::vector<PlannedValue> values;
  std::vector<Operation> operations;
  std::vector<Segment> segments;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

 private:
  void number_values();
  void cut_segments();
  void link_segment(Segment& segment);
  void place_operations();
  void find_joins(Segment& segment);
  void find_updates();
};

}  // namespace redshank::runtime
