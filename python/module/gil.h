#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace redshank::python {

/// Releases the GIL for its lifetime.
///
/// Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding its
/// stack. Through nanobind's guard that aborts the process. This one leaves the thread waiting
/// instead, as later Pythons do.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace redshank::python
