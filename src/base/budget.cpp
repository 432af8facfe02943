#include "base/budget.h"

#include "base/text.h"

namespace redshank {
namespace {

thread_local Budget* current_budget = nullptr;

}  // namespace

Budget* Budget::current() noexcept { return current_budget; }

Budget::Scope::Scope(Budget* budget) noexcept : outer_(std::exchange(current_budget, budget)) {}
Budget::Scope::~Scope() { current_budget = outer_; }

Charge::Charge(std::size_t bytes) : bytes_(bytes) {
  Budget* const budget = current_budget;
  if (budget == nullptr) return;

  std::size_t used = budget->used_.load(std::memory_order_relaxed);
  do {
    if (bytes > budget->limit_ - used) {
      throw OverBudget(
          text("The session needs {} more bytes, but holds {} of its limit of {}. "
               "Raise its memory_limit, or give it less to do at once.",
               bytes, used, budget->limit_));
    }
  } while (!budget->used_.compare_exchange_weak(used, used + bytes, std::memory_order_relaxed));
  budget_ = budget->shared_from_this();
}

}  // namespace redshank
