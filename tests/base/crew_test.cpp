#include "base/crew.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <vector>

#include "base/host_threads.h"

namespace redshank {
namespace {

class CrewOfSize : public testing::TestWithParam<int> {
 protected:
  Crew crew_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, CrewOfSize, testing::Values(1, 2, 3, 7),
                         testing::PrintToStringParamName());

bool runs_each_task_once(Crew& crew, Index count) {
  std::vector<int> runs(count);
  crew.for_each(count, [&](Index index, int) { ++runs[index]; });
  return std::ranges::count(runs, 1) == count;
}

/// Runs loops of task(seat) until every seat has had a turn. No one loop is promised any workers.
template <typename Task>
void in_every_seat(Crew& crew, const Task& task) {
  std::vector<int> turns(crew.size());
  while (std::ranges::count(turns, 0) > 0) {
    crew.for_each(crew.size(), [&](Index, int seat) {
      ++turns.at(seat);
      task(seat);
      std::this_thread::yield();
    });
  }
}

TEST_P(CrewOfSize, RunsEachTaskOnce) {
  for (int round = 0; round < 50; ++round) {
    for (const Index count : {0, 1, 2, 3, 6, 7, 8, 1000})
      ASSERT_TRUE(runs_each_task_once(crew_, count)) << count;
  }
}

TEST_P(CrewOfSize, FillsEverySeatWithTheCallerInTheFirst) {
  std::vector<std::thread::id> threads(crew_.size());
  in_every_seat(crew_, [&](int seat) { threads.at(seat) = std::this_thread::get_id(); });
  EXPECT_EQ(threads[0], std::this_thread::get_id());
  EXPECT_EQ(std::ranges::count(threads, std::thread::id{}), 0);
}

TEST_P(CrewOfSize, NeverRunsTwoTasksAtOnceInOneSeat) {
  std::vector<std::atomic<bool>> taken(crew_.size());
  std::atomic<int> clashes = 0;
  for (int round = 0; round < 20; ++round) {
    crew_.for_each(50, [&](Index, int seat) {
      if (taken.at(seat).exchange(true)) ++clashes;
      std::this_thread::yield();
      taken[seat] = false;
    });
  }
  EXPECT_EQ(clashes, 0);
}

TEST_P(CrewOfSize, CoversACountWithRangesOfAtLeastTheGrain) {
  for (const Index count : {0, 1, 5, 64, 1001}) {
    for (const Index grain : {0, 1, 7, 500, 5000}) {
      std::vector<int> runs(count);
      crew_.for_ranges(count, grain, [&](Index first, Index last, int) {
        EXPECT_GE(last - first, std::clamp<Index>(grain, 1, count));
        for (Index i = first; i < last; ++i) ++runs.at(i);
      });
      EXPECT_EQ(std::ranges::count(runs, 1), count);
    }
  }
}

TEST_P(CrewOfSize, HandsAnExceptionFromAnySeatToTheCallerOnceTheOthersHaveEnded) {
  for (int thrower = 0; thrower < crew_.size(); ++thrower) {
    std::atomic<int> running = 0;
    const auto task = [&](int seat) {
      if (seat == thrower) throw std::range_error("on purpose");
      ++running;
      std::this_thread::yield();
      --running;
    };
    EXPECT_THROW(in_every_seat(crew_, task), std::range_error);
    EXPECT_EQ(running, 0);
    EXPECT_TRUE(runs_each_task_once(crew_, 100));
  }
}

TEST_P(CrewOfSize, ThrowsOnceWhenEveryTaskThrows) {
  EXPECT_THROW(crew_.for_each(100, [](Index, int) { throw std::range_error("on purpose"); }),
               std::range_error);
  EXPECT_TRUE(runs_each_task_once(crew_, 100));
}

TEST_P(CrewOfSize, RunsANestedLoopOnItsTasksThread) {
  in_every_seat(crew_, [&](int) {
    int runs = 0;
    crew_.for_each(10, [&, outer = std::this_thread::get_id()](Index, int seat) {
      if (seat == 0 && std::this_thread::get_id() == outer) ++runs;
    });
    EXPECT_EQ(runs, 10);
  });
}

TEST_P(CrewOfSize, LetsEachTaskUseACrewOfItsOwn) {
  in_every_seat(crew_, [](int) {
    Crew other(3);
    EXPECT_TRUE(runs_each_task_once(other, 100));
  });
}

TEST_P(CrewOfSize, ServesManyCallersAtOnce) {
  const auto call = [size = GetParam()] {
    for (Index run = 0; run < 100; ++run) {
      Crew crew(size);
      for (Index loop = 0; loop < 10; ++loop) ASSERT_TRUE(runs_each_task_once(crew, run + loop));
    }
  };
  std::vector<std::jthread> callers(5);
  for (std::jthread& caller : callers) caller = std::jthread(call);
}

#ifndef _WIN32
TEST_P(CrewOfSize, HasWorkersAgainInAForkedChild) {
  in_every_seat(crew_, [](int) {});
  const auto child = [&] {
    in_every_seat(crew_, [](int) {});
    Crew fresh(GetParam());
    std::_Exit(runs_each_task_once(fresh, 100) ? 0 : 1);
  };
  GTEST_FLAG_SET(death_test_style, "fast");  // a plain fork
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

TEST_P(CrewOfSize, WorksOnlyWhereItsCallerMay) {
  const auto mask = [] {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    return set;
  };
  const auto expect_workers_on = [&](cpu_set_t wanted) {
    ASSERT_EQ(sched_setaffinity(0, sizeof wanted, &wanted), 0);
    Crew crew(GetParam());
    in_every_seat(crew, [&](int) {
      const cpu_set_t found = mask();
      EXPECT_TRUE(CPU_EQUAL(&found, &wanted));
    });
  };

  const cpu_set_t all = mask();
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  for (const cpu_set_t& wanted : {all, one, all}) expect_workers_on(wanted);
}

TEST_P(CrewOfSize, LeavesTheProcessSignalsToOtherThreads) {
  in_every_seat(crew_, [](int seat) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    EXPECT_EQ(sigismember(&blocked, SIGTERM) == 1, seat != 0);
    EXPECT_EQ(sigismember(&blocked, SIGSEGV), 0);
  });
}
#endif

/// Starts threads that it marks as its own, and counts those that have not been joined.
struct Host {
  static inline thread_local bool is_ours = false;

  std::function<void()> operator()(void (*work)(void*), void* argument) {
    if (running == most) throw std::length_error("no more threads");
    ++running;
    const auto thread = std::make_shared<std::thread>([=] {
      is_ours = true;
      work(argument);
    });
    return [this, thread] {
      thread->join();
      --running;
    };
  }

  int most = 2;
  int running = 0;
};

TEST(HostPool, DoesTheWorkAndEndsWithItsLastCrew) {
  Host host;
  {
    Crew crew(3, make_host_pool(2, std::ref(host)));
    EXPECT_EQ(host.running, 2);
    in_every_seat(crew, [](int seat) { EXPECT_EQ(Host::is_ours, seat != 0); });
  }
  EXPECT_EQ(host.running, 0);
}

TEST(HostPool, JoinsWhatItStartedIfTheHostFails) {
  Host host;
  EXPECT_THROW(make_host_pool(3, std::ref(host)), std::length_error);
  EXPECT_EQ(host.running, 0);
}

#ifndef _WIN32
TEST(HostPool, IsLeftAloneByAForkedChild) {
  Host host;
  auto crew = std::make_unique<Crew>(3, make_host_pool(2, std::ref(host)));
  in_every_seat(*crew, [](int) {});
  const auto child = [&] {
    in_every_seat(*crew, [](int) {});
    crew.reset();
    std::_Exit(host.running);
  };
  GTEST_FLAG_SET(death_test_style, "fast");
  EXPECT_EXIT(child(), testing::ExitedWithCode(2), "");
}
#endif

}  // namespace
}  // namespace redshank
