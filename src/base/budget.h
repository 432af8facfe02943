// A cap on the memory that a session holds.
//
// Whatever owns memory for a session keeps a Charge beside it. Charges go to the budget of the
// thread that makes them, so the code in between need not pass one down.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <utility>

namespace redshank {

class Budget : public std::enable_shared_from_this<Budget> {
 public:
  explicit Budget(std::size_t limit) : limit_(limit) {}

  /// This thread's, or null.
  static Budget* current() noexcept;

  /// Makes a budget this thread's for its lifetime. Null means none. A crew's workers take their
  /// caller's.
  class Scope {
   public:
    explicit Scope(Budget* budget) noexcept;
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Budget* outer_;
  };

 private:
  friend class Charge;

  std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
};

/// To the code that it unwinds, this is one more failed allocation.
class OverBudget : public std::bad_alloc {
 public:
  explicit OverBudget(std::string message) : message_(std::move(message)) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

/// Counts bytes against this thread's budget, if it has one, until it is destroyed.
class Charge {
 public:
  Charge() = default;

  /// Throws OverBudget if they do not fit.
  explicit Charge(std::size_t bytes);

  Charge(Charge&&) noexcept = default;
  Charge& operator=(Charge other) noexcept {
    std::swap(budget_, other.budget_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Charge() {
    if (budget_) budget_->used_.fetch_sub(bytes_, std::memory_order_relaxed);
  }

 private:
  std::shared_ptr<Budget> budget_;
  std::size_t bytes_ = 0;
};

}  // namespace redshank
