// Binding: from the shapes of a segment's imports to a Schedule.
//
// A first pass runs every shape rule. A second asks each operator for its layouts and its step, and
// puts each value in a block of memory: a new one, its input's (for a view, or in place), or a
// window of the block that a later Concat would have copied it to. Blocks then get their places in
// the arena.
//
// With a device, each memory has an arena. A step that wants a value in the other memory is given a
// mirror of it, which one transfer fills for all its readers.
//
// A decoder whose cache is updated in place has new shapes at every token, but only its mask's, and
// nearly all of its last schedule still holds. That one is amended, if it can be.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/arena.h"
#include "runtime/plan.h"
#include "runtime/profile.h"
#include "runtime/schedule.h"

namespace redshank::runtime {

/// Keeps its working memory from one bind to the next.
class Binder {
 public:
  Binder(const Plan& plan, int threads);

  /// Fills all of `schedule` but its key. `held` has a tensor for each import, by value. If
  /// `profiles` is given, it gains a description of each task.
  void bind(const Segment& segment, std::span<const Value> held, Schedule& schedule,
            std::vector<StepProfile>* profiles = nullptr);

  /// Makes `schedule` fit other imports, by binding again only the operations that they reach. That
  /// takes the schedule of the latest bind, and that no value's shape or place need change.
  /// Otherwise it is left as it was, and this returns false.
  bool amend(const Segment& segment, std::span<const Value> held, Schedule& schedule);

 private:
  struct Block {
    Address address;  // its offset is found last, if it is in the arena
    Index bytes = 0;
    std::size_t first = 0;  // the operations between which it is in use
    std::size_t last = 0;
    bool on_device = false;
  };

  /// The first two blocks are at address zero, and hold what has addresses of its own.
  static constexpr std::size_t kOnHost = 0;
  static constexpr std::size_t kOnDevice = 1;

  struct Place {
    std::size_t block = kOnHost;
    Index offset = 0;
  };

  /// A value in the memory that it was not made in.
  struct Mirror {
    Layout layout;
    Place place;
  };

  struct State {
    Fact fact;
    Layout layout;
    std::optional<Place> place;
  };

  /// The task of an operation that another step could take over.
  struct Slot {
    std::size_t task = kNone;  // or none, if it has no step or its memory is shared in any way
    Index scratch_bytes = 0;
  };

  /// Where a value lies within the outermost output that it is joined into.
  struct Joining {
    ValueId root = kNone;
    Extents start;
  };

  [[nodiscard]] const Fact& fact_of(ValueId id) const { return states_[id].fact; }
  [[nodiscard]] const Layout& layout_of(ValueId id) const { return states_[id].layout; }
  [[nodiscard]] Place place_of(ValueId id) const { return states_[id].place.value_or(Place{}); }
  [[nodiscard]] Index element_size(ValueId id) const;

  /// Whether a step reads its inputs where they lie, and has new memory for each output.
  static bool shares_nothing(const ops::Binding& binding);

  void import_values(const Segment& segment, std::span<const Value> held);
  void import_value(const Segment::Import& import, const Tensor& tensor);
  void infer_shapes(const Segment& segment);
  [[nodiscard]] std::string describe_sources(const Segment& segment) const;
  void prefetch(const Segment& segment) const;
  void infer(const Operation& operation);
  bool present_operands(const Operation& operation);
  ops::Binding binding_for(const Operation& operation);
  void lay_out(const Operation& operation);
  void export_values(const Segment& segment);
  void assign_addresses();

  bool evaluate_again(const Operation& operation);
  ops::Step bind_again(const Operation& operation);

  void locate_joined(const Segment& segment);
  [[nodiscard]] const Joining* find_joining(ValueId id) const;
  [[nodiscard]] ops::Binding::Offer offer_for(ValueId id) const;
  Place place_output(const Operation& operation, const ops::Binding& binding, std::size_t i);
  Place place_in_root(ValueId id, const Layout& layout);
  [[nodiscard]] std::optional<Place> find_spent_input(const Operation& operation,
                                                      const ops::Binding& binding) const;

  void present_mirrors(const Operation& operation);
  Mirror make_mirror(ValueId id, bool on_device);

  /// Room for `count` elements of a value's type.
  Place new_block(ValueId id, Index count, bool on_device);
  Place new_block(Index bytes, std::size_t arena);
  void add_copy(ValueId id, Place from, const Extents& from_strides, Place to,
                const Layout& layout);
  void add_task(ops::Step step, const Node& node, std::span<const Place> inputs,
                std::span<const Place> outputs, Place scratch, bool on_device);
  void describe(const Node& node, const ops::Binding& binding);

  const Plan& plan_;
  int threads_;
  std::vector<State> states_;
  std::vector<Joining> joinings_;  // by value, once any is joined
  std::unordered_map<ValueId, Mirror> mirrors_;
  std::vector<Block> blocks_;
  std::vector<Place> places_;  // one for each of the schedule's addresses
  ArenaPlanner planner_;

  std::uint64_t serial_ = 0;   // counts whatever has changed the states
  std::vector<Slot> slots_;    // of each operation
  std::vector<bool> changed_;  // of each value, in an amendment

  // Of the bind and the operation in hand.
  const Segment* segment_ = nullptr;
  Schedule* schedule_ = nullptr;
  std::vector<StepProfile>* profiles_ = nullptr;
  std::size_t now_ = 0;
  std::vector<ops::Binding::Input> inputs_;
  std::vector<ops::Binding::Output> outputs_;
  SmallVector<Place, 8> input_places_;
};

}  // namespace redshank::runtime
