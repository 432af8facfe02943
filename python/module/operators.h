// Python's callables as custom operators.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <utility>

#include "redshank/function.h"

namespace redshank::python {

/// What an operator or a signal handler raised, on its way through the engine. The engine may keep
/// it and throw it again, but a python_error can be restored only once.
class OperatorException : public std::exception {
 public:
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it is thrown within this one
  explicit OperatorException(nanobind::python_error error) : error_(std::move(error)) {}

  [[nodiscard]] const char* what() const noexcept override { return error_.what(); }
  void restore() const { nanobind::python_error(error_).restore(); }

 private:
  nanobind::python_error error_;
};

/// The operator that a `redshank._operators.Operator` describes.
///
/// It refers to that object weakly, and the package keeps it alive. A reference that the garbage
/// collector cannot see would hold the callable's module past exit, with its files unflushed.
CustomOperator to_operator(nanobind::handle source);

}  // namespace redshank::python
