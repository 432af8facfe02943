// Which operations run on the device.
//
// It takes all that it has forms of, in regions that values connect. A region that would have to
// exchange values with the CPU, and has nothing in it to pay for that, is given back.

#include <numeric>
#include <set>

#include "runtime/plan.h"

namespace redshank::runtime {
namespace {

/// Disjoint sets of operations.
class Regions {
 public:
  explicit Regions(std::size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  std::size_t of(std::size_t operation) {
    while (parents_[operation] != operation)
      operation = parents_[operation] = parents_[parents_[operation]];
    return operation;
  }

  void join(std::size_t a, std::size_t b) { parents_[of(a)] = of(b); }

 private:
  std::vector<std::size_t> parents_;
};

/// Calls visit(producer, consumer) for each value that one step gives another.
template <typename Visit>
void for_each_link(const Plan& plan, const Visit& visit) {
  for (std::size_t index = 0; index < plan.operations.size(); ++index) {
    const Operation& operation = plan.operations[index];
    for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
      if (!operation.reads(i)) continue;
      const std::size_t producer = plan.values[operation.inputs[i]].producer;
      if (producer != kNone && !plan.operations[producer].at_bind)
        visit(producer, index, operation.reads_on_device(i));
    }
  }
}

void give_back_small_regions(Plan& plan) {
  std::vector<Operation>& operations = plan.operations;
  Regions regions(operations.size());
  for_each_link(plan, [&](std::size_t producer, std::size_t consumer, bool on_device) {
    if (operations[producer].form && on_device) regions.join(producer, consumer);
  });

  // A body's inputs and outputs pass through the host.
  std::vector<bool> meets_host(operations.size(), !plan.scope.empty());
  for_each_link(plan, [&](std::size_t producer, std::size_t consumer, bool on_device) {
    if (operations[producer].form && !on_device) meets_host[regions.of(producer)] = true;
    if (!operations[producer].form && on_device) meets_host[regions.of(consumer)] = true;
  });

  std::vector<bool> pays(operations.size());
  for (std::size_t index = 0; index < operations.size(); ++index) {
    if (operations[index].form && operations[index].form->pays_for_transfers())
      pays[regions.of(index)] = true;
  }
  for (std::size_t index = 0; index < operations.size(); ++index) {
    if (meets_host[regions.of(index)] && !pays[regions.of(index)]) operations[index].form.reset();
  }
}

void refuse_cpu(const Plan& plan) {
  std::set<std::string> types;
  const Node* example = nullptr;
  for (const Operation& operation : plan.operations) {
    if (operation.form || operation.at_bind) continue;
    types.insert(operation.instance.node().op_type);
    if (example == nullptr) example = &operation.instance.node();
  }
  if (example == nullptr) return;

  std::string list;
  for (const std::string& type : types) list += (list.empty() ? "" : ", ") + type;
  fail(ErrorCode::Fail,
       "This session contains graph nodes that are assigned to the default CPU EP, but fallback to "
       "CPU EP has been explicitly disabled by the user. The device cannot run these, at least "
       "with their types and attributes: {}. The first is {}.",
       list, example->label());
}

}  // namespace

void Plan::place_operations() {
  for (Operation& operation : operations) {
    if (operation.at_bind || operation.instance.data_dependent() != nullptr) continue;
    operation.form = ops::on_behalf_of(operation.instance.node(),
                                       [&] { return backend->form_of(operation.instance); });
  }
  backend->options.cpu_fallback ? give_back_small_regions(*this) : refuse_cpu(*this);

  for (PlannedValue& value : values)
    value.on_device = value.producer != kNone && operations[value.producer].form;
}

}  // namespace redshank::runtime
