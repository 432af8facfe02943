// Crossing between the engine, which runs without the GIL, and Python.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include "redshank/error.h"

namespace redshank::python {

/// Calls a function of Python's C API that may ask for the GIL.
///
/// Before 3.14, Python ends a daemon thread that does so during shutdown by unwinding its stack.
/// That would abort the process, or release objects without the GIL. This leaves the thread
/// waiting instead, as later Pythons do.
template <typename Entry, typename... Arguments>
auto enter_python(Entry entry, Arguments... arguments) {
  try {
    return entry(arguments...);
  } catch (...) {
    while (true) pause();
  }
}

/// Releases the GIL for its lifetime.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { enter_python(PyEval_RestoreThread, state_); }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <typename Action>
auto without_gil(const Action& action) {
  const WithoutGil unlocked;
  return action();
}

/// Holds the GIL for its lifetime, on any thread.
class WithGil {
 public:
  WithGil() {
    if (Py_IsInitialized() == 0) throw Error(ErrorCode::Fail, "Python has shut down.");
    state_ = enter_python(PyGILState_Ensure);
  }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

}  // namespace redshank::python
