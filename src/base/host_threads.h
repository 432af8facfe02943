// Workers that a host starts and ends itself, in place of the process's pool.
#pragma once

#include <functional>
#include <memory>

namespace redshank {

class ThreadPool;

/// Starts a thread that calls work(argument), and gives what waits for that thread to end.
using ThreadStarter = std::function<std::function<void()>(void (*work)(void*), void* argument)>;

/// A pool of `workers` threads, all started here. They end with its last holder. A forked child,
/// which has none of them, uses its own process's pool.
std::shared_ptr<ThreadPool> make_host_pool(int workers, const ThreadStarter& start);

}  // namespace redshank
