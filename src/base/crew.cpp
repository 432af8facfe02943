#include "base/crew.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "base/buffer.h"
#include "base/cpu.h"
#include "base/host_threads.h"
#include "base/processors.h"
#include "base/system.h"

namespace redshank {
namespace {

using Clock = std::chrono::steady_clock;

// Long enough to bridge a run's serial steps and the gap between back-to-back runs, and short
// enough that an idle process soon uses no processor.
constexpr auto kPatience = std::chrono::milliseconds(1);

// After this many pauses, some tens of microseconds, a waiting thread offers its core to others.
constexpr unsigned kSpinsPerYield = 512;

std::atomic<ThreadPool*> process_pool = nullptr;

// A forked child has none of the pool's threads, and perhaps a locked mutex, so it starts afresh.
[[maybe_unused]] const bool kGuardsForks =
    (system::after_fork([] { process_pool = nullptr; }), true);

/// The tasks that are left in a seat's share, as [next, end) in one word.
class alignas(kCacheLine) Share {
 public:
  static constexpr Index kMostTasks = 0xffffffff;

  void deal(Index next, Index end) {
    word_.store(static_cast<std::uint64_t>(end) << 32U | static_cast<std::uint64_t>(next),
                std::memory_order_release);
  }

  [[nodiscard]] bool empty() const { return is_empty(word_.load(std::memory_order_relaxed)); }

  /// Claims a task: the owner's from the front, anyone else's from the back.
  std::optional<Index> claim(bool owner) {
    std::uint64_t word = word_.load(std::memory_order_relaxed);
    while (!is_empty(word)) {
      const std::uint64_t rest = owner ? word + 1 : word - (std::uint64_t{1} << 32U);
      if (word_.compare_exchange_weak(word, rest, std::memory_order_acquire)) {
        return static_cast<Index>(owner ? word & 0xffffffffU : rest >> 32U);
      }
    }
    return std::nullopt;
  }

 private:
  static bool is_empty(std::uint64_t word) { return (word & 0xffffffffU) >= word >> 32U; }

  std::atomic<std::uint64_t> word_ = 0;
};

}  // namespace

/// The worker threads, and the seats that are waiting for them.
class ThreadPool {
 public:
  struct Vacancy {
    std::shared_ptr<Crew::Seats> seats;
    int seat;
    system::Affinity affinity;  // the caller's
  };

  /// The process's pool starts threads as they are wanted. It is never destroyed, as they may
  /// outlive main.
  static ThreadPool& of_process() {
    ThreadPool* found = process_pool.load(std::memory_order_acquire);
    if (found != nullptr) return *found;

    auto made = std::make_unique<ThreadPool>(nullptr);
    return process_pool.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
  }

  /// `host`, if there is one and it has its threads, and otherwise the process's.
  static ThreadPool& in_use(ThreadPool* host) {
    ThreadPool& own = of_process();
    return host != nullptr && host->beside_ == &own ? *host : own;
  }

  /// A host's pool notes the process's, which tells it when it has been inherited by a fork.
  explicit ThreadPool(const ThreadPool* beside) : beside_(beside) {}

  void start_worker(const ThreadStarter& start);
  void end_workers();

  void post(Vacancy vacancy, int workers_wanted);
  void withdraw(const Crew::Seats* seats);
  [[nodiscard]] bool has_vacancies() const { return waiting_.load(std::memory_order_relaxed); }

 private:
  void work();
  void grow(int workers_wanted);

  const ThreadPool* beside_;
  std::vector<std::function<void()>> joins_;

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Vacancy> vacancies_;
  std::atomic<bool> waiting_ = false;
  bool ending_ = false;
  int workers_ = 0;
  std::size_t sleepers_ = 0;
  int cores_ = 0;  // counted when first needed
};

/// What a crew shares with its workers, who may still be leaving when the crew is gone.
///
/// A worker reads `loop_` only after it has claimed a task. The caller is then waiting for that
/// task, so the loop is the right one however late the worker is.
class Crew::Seats : public std::enable_shared_from_this<Seats> {
 public:
  Seats(ThreadPool& pool, int size) : pool_(pool), shares_(size), filled_(size) {}

  [[nodiscard]] ThreadPool& pool() const { return pool_; }
  [[nodiscard]] bool in_loop() const { return unfinished_.load(std::memory_order_relaxed) != 0; }

  void run(Loop loop, Index count) {
    // A loop of few tasks touches as few seats, however large the crew is.
    const int seats = static_cast<int>(std::min<Index>(count, size()));
    recruit(seats);

    loop_ = loop;
    budget_ = Budget::current();
    unfinished_.store(count, std::memory_order_relaxed);
    seats_in_use_.store(seats, std::memory_order_relaxed);
    for (int seat = seats - 1; seat >= 0; --seat) {
      shares_[seat].deal(ceil_div(count * seat, seats), ceil_div(count * (seat + 1), seats));
    }

    drain(0);
    for (unsigned spins = 1; unfinished_.load(std::memory_order_acquire) != 0; ++spins) {
      spins % kSpinsPerYield == 0 ? std::this_thread::yield() : spin_pause();
    }

    if (failed_.load(std::memory_order_relaxed)) {
      failed_.store(false, std::memory_order_relaxed);
      std::rethrow_exception(std::exchange(error_, nullptr));
    }
  }

  /// Runs tasks in `seat` until none has come for a while.
  void serve(int seat) {
    do {
      drain(seat);
    } while (await_tasks(seat));
    filled_[seat].store(false, std::memory_order_release);
  }

 private:
  [[nodiscard]] int size() const { return static_cast<int>(shares_.size()); }

  /// Posts those of the first `seats` that are empty.
  void recruit(int seats) {
    std::optional<system::Affinity> affinity;
    for (int seat = 1; seat < seats; ++seat) {
      if (filled_[seat].load(std::memory_order_acquire)) continue;
      if (!affinity) affinity = system::Affinity::current();
      filled_[seat].store(true, std::memory_order_relaxed);
      pool_.post({shared_from_this(), seat, *affinity}, seats - 1);
    }
  }

  void drain(int seat) {
    Index done = 0;
    const int seats = std::max(seats_in_use_.load(std::memory_order_relaxed), seat + 1);
    for (int offset = 0; offset < seats; ++offset) {
      Share& share = shares_[(seat + offset) % seats];
      for (; const std::optional<Index> index = share.claim(offset == 0); ++done)
        perform(*index, seat);
    }
    if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
  }

  void perform(Index index, int seat) noexcept {
    try {
      const Budget::Scope scope(budget_);
      loop_.call(loop_.task, index, seat);
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  /// Spins until the seat has tasks, or gives up: when patience ends, or sooner if another crew is
  /// short of workers.
  bool await_tasks(int seat) {
    std::optional<Clock::time_point> deadline;
    for (unsigned spins = 1; shares_[seat].empty(); ++spins) {
      spin_pause();
      if (spins % kSpinsPerYield != 0) continue;

      if (!deadline) deadline = Clock::now() + kPatience;
      if (pool_.has_vacancies() || Clock::now() > *deadline) return false;
      std::this_thread::yield();
    }
    return true;
  }

  ThreadPool& pool_;
  std::vector<Share> shares_;
  std::vector<std::atomic<bool>> filled_;  // has a worker, or is posted for one
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;

  alignas(kCacheLine) Loop loop_{};
  Budget* budget_ = nullptr;
  std::atomic<int> seats_in_use_ = 0;  // a late worker may read another loop's, and steal less
  std::atomic<Index> unfinished_ = 0;
};

void ThreadPool::start_worker(const ThreadStarter& start) {
  joins_.reserve(joins_.size() + 1);
  joins_.push_back(start([](void* pool) { static_cast<ThreadPool*>(pool)->work(); }, this));
}

void ThreadPool::end_workers() {
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
  }
  posted_.notify_all();
  for (const std::function<void()>& join : joins_) join();
}

void ThreadPool::post(Vacancy vacancy, int workers_wanted) {
  {
    const std::scoped_lock lock(mutex_);
    vacancies_.push_back(std::move(vacancy));
    waiting_.store(true, std::memory_order_relaxed);
    if (beside_ == nullptr && vacancies_.size() > sleepers_) grow(workers_wanted);
  }
  posted_.notify_one();
}

void ThreadPool::grow(int workers_wanted) {
  // Concurrent runs can fill the machine between them, though each asks for less.
  if (workers_ >= workers_wanted) {
    if (cores_ == 0) cores_ = system::available_cores();
    if (workers_ >= cores_ - 1) return;
  }
  try {
    std::thread([this] {
      system::leave_signals_to_other_threads();
      work();
    }).detach();
    ++workers_;
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // Callers can finish alone.
  }
}

void ThreadPool::withdraw(const Crew::Seats* seats) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(vacancies_, [&](const Vacancy& vacancy) { return vacancy.seats.get() == seats; });
  waiting_.store(!vacancies_.empty(), std::memory_order_relaxed);
}

void ThreadPool::work() {
  const StandardFloatMode mode;
  while (true) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    posted_.wait(lock, [&] { return ending_ || !vacancies_.empty(); });
    --sleepers_;
    if (ending_) return;
    const Vacancy vacancy = std::move(vacancies_.front());
    vacancies_.pop_front();
    waiting_.store(!vacancies_.empty(), std::memory_order_relaxed);
    lock.unlock();

    // A host places its own threads. Ours go only where their caller may.
    if (beside_ == nullptr) vacancy.affinity.adopt();
    vacancy.seats->serve(vacancy.seat);
  }
}

std::shared_ptr<ThreadPool> make_host_pool(int workers, const ThreadStarter& start) {
  // A forked child can neither join the threads nor destroy what they were waiting on.
  const auto end = [](ThreadPool* pool) {
    if (&ThreadPool::in_use(pool) != pool) return;
    pool->end_workers();
    delete pool;
  };
  std::shared_ptr<ThreadPool> pool(new ThreadPool(&ThreadPool::of_process()), end);
  for (int i = 0; i < workers; ++i) pool->start_worker(start);
  return pool;
}

Crew::Crew(int size, std::shared_ptr<ThreadPool> pool)
    : size_(std::max(size, 1)), host_pool_(std::move(pool)) {}

Crew::~Crew() {
  if (seats_) ThreadPool::in_use(host_pool_.get()).withdraw(seats_.get());
}

void Crew::run(Loop loop, Index count) {
  ThreadPool& pool = ThreadPool::in_use(host_pool_.get());
  if (!seats_ || &seats_->pool() != &pool) seats_ = std::make_shared<Seats>(pool, size_);

  if (seats_->in_loop() || count > Share::kMostTasks) {
    for (Index index = 0; index < count; ++index) loop.call(loop.task, index, 0);
    return;
  }
  seats_->run(loop, count);
}

}  // namespace redshank
