#include "base/abandonable_mutex.h"

#include "base/process.h"

namespace redshank {

void AbandonableMutex::lock() noexcept {
  const int process = system::process_id();
  while (holder_.exchange(process) == process) holder_.wait(process);
}

void AbandonableMutex::unlock() noexcept {
  holder_.store(0);
  holder_.notify_all();
}

}  // namespace redshank
