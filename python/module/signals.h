// Running Python's signal handlers in the middle of a run.
//
// Python only notes a signal when it comes, and asking whether one has takes the GIL, for which a
// run would have to wait. So for the length of a run, the process's handlers are wrapped in one
// that also sets a flag. The run takes the GIL only once that is set.
#pragma once

#include <optional>
#include <span>

#include "redshank/session.h"
#include "runtime/interrupt.h"

namespace redshank::python {

/// During its lifetime, the handlers of SIGINT, SIGTERM and SIGALRM run between steps, and what
/// they raise ends the run. It does nothing off the main thread, where Python runs no handlers, or
/// for a run so small that the system calls would show. It is made and destroyed with the GIL.
class SignalWatch {
 public:
  SignalWatch(const Session& session, std::span<const NamedValue> inputs);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

 private:
  SignalWatch() = default;

  std::optional<runtime::Interrupt> interrupt_;
};

}  // namespace redshank::python
