// The last stage of compiling: every weight ends up resident once, in the form that is read.

#include <algorithm>
#include <atomic>

#include "compute/copy.h"
#include "runtime/plan.h"
#include "value/tensor.h"

namespace redshank::runtime {
namespace {

// Weights this large are packed one at a time, by all threads. The rest are dealt out whole.
constexpr std::size_t kLargeWeights = std::size_t{16} << 20U;

// Packing less than this is over before a worker could wake.
constexpr std::size_t kTinyWeights = std::size_t{256} << 10U;

std::string key_of(const Plan& plan, ValueId id) {
  const Edge& edge = *plan.values[id].edge;
  return edge.identity != 0 ? text("#{}", edge.identity)
                            : text("{}{}:{}", plan.scope, id, edge.name);
}

/// A constant's elements in aligned, row-major memory that Redshank owns. A broadcast stays one.
Tensor make_resident(const Tensor& constant, const std::string& key, compute::WeightStore& store,
                     Crew& crew) {
  Layout distinct = layout_of(constant);
  for (std::size_t axis = 0; axis < distinct.rank(); ++axis) {
    if (distinct.strides[axis] == 0)
      distinct.shape[axis] = std::min<Index>(distinct.shape[axis], 1);
  }
  if (storage_of(constant).owned() != nullptr && distinct.is_dense()) return constant;
  if (constant.type() == ElementType::String) return compute::dense_copy(constant, crew);

  const std::byte* const data =
      store.get("dense " + key, distinct.size() * size_of(constant.type()),
                [&](std::byte* to) { compute::copy_dense(view_of(constant, distinct), to, crew); });
  const Layout layout{Extents(constant.shape()),
                      Layout::dense(distinct.shape).broadcast_strides(constant.shape())};
  return make_tensor(constant.type(), layout, Storage::borrow({}), data);
}

class Preparer {
 public:
  Preparer(Plan& plan, compute::WeightStore& store, ops::Liberties liberties)
      : plan_(plan), store_(store), liberties_(liberties), uses_(plan.values.size()) {
    for (ValueId id = 0; id < plan.values.size(); ++id) {
      PlannedValue& value = plan.values[id];
      if (!value.is_constant) continue;
      value.layout = layout_of(value.edge->constant);
      uses_[id].waiting = value.edge->consumers.size();
      uses_[id].read = value.last_read == kNone;
    }
  }

  void run(Crew& crew) {
    std::vector<Operation*> small;
    std::vector<Operation*> on_this_thread;  // the large ones, the host's, and all beside a device
    std::size_t small_bytes = 0;
    for (Operation& operation : plan_.operations) {
      const std::size_t bytes = constant_bytes(operation);
      const bool here =
          bytes >= kLargeWeights || operation.instance.node().custom || plan_.backend != nullptr;
      (here ? on_this_thread : small).push_back(&operation);
      if (!here) small_bytes += bytes;
    }

    for (Operation* operation : on_this_thread) prepare(*operation, crew);
    Crew alone;
    (small_bytes >= kTinyWeights ? crew : alone).for_each(std::ssize(small), [&](Index i, int) {
      Crew worker;
      prepare(*small[i], worker);
    });

    for (const ValueId id : plan_.outputs) {
      if (plan_.values[id].is_constant && plan_.values[id].edge->consumers.empty())
        settle(id, crew);
    }
  }

 private:
  struct Uses {
    std::atomic<std::size_t> waiting = 0;  // consumers that are not yet prepared
    std::atomic<bool> read = false;        // by any of them, as it is
    bool read_on_device = false;
  };

  [[nodiscard]] std::size_t constant_bytes(const Operation& operation) const {
    std::size_t bytes = 0;
    for (const ValueId id : operation.inputs) {
      if (id != kNone && plan_.values[id].is_constant)
        bytes += footprint(plan_.values[id].edge->constant).size();
    }
    return bytes;
  }

  void prepare(Operation& operation, Crew& crew) {
    ops::Instance& instance = operation.instance;
    const auto key = [&](std::size_t i) { return key_of(plan_, operation.inputs[i]); };
    ops::Preparation preparation{instance.node(), instance.uses, store_, crew, liberties_, key};
    ops::on_behalf_of(instance.node(), [&] {
      operation.form ? operation.form->prepare(preparation) : instance.op().prepare(preparation);
    });

    for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
      const ValueId id = operation.inputs[i];
      if (id == kNone || !plan_.values[id].is_constant) continue;
      if (operation.reads_on_device(i)) {
        uses_[id].read_on_device = true;
      } else if (operation.reads(i)) {
        uses_[id].read = true;
      }
      if (--uses_[id].waiting == 0) settle(id, crew);
    }
  }

  /// Keeps or frees a constant, now that every consumer has said whether it reads it.
  void settle(ValueId id, Crew& crew) {
    PlannedValue& value = plan_.values[id];
    Tensor& constant = value.edge->constant;
    if (uses_[id].read_on_device)
      value.uploaded = compute::compact_copy(constant, *plan_.backend->device);
    if (uses_[id].read) {
      constant = make_resident(constant, key_of(plan_, id), store_, crew);
      value.layout = layout_of(constant);
    } else {
      release_pages(constant);
      constant = {};
    }
  }

  Plan& plan_;
  compute::WeightStore& store_;
  ops::Liberties liberties_;
  std::vector<Uses> uses_;
};

}  // namespace

void Plan::prepare(compute::WeightStore& store, ops::Liberties liberties, Crew& crew) {
  graph->drop_unused_constants();
  Preparer(*this, store, liberties).run(crew);
  for (Node& node : graph->nodes()) node.attributes = {};

  for (const Operation& operation : operations) {
    for (const std::unique_ptr<Plan>& body : operation.bodies)
      body->prepare(store, liberties, crew);
  }
}

}  // namespace redshank::runtime
