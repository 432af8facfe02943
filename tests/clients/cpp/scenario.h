// What the client programs share. They know only ONNX Runtime's C++ header, and print what they
// see, so that two libraries can be compared. Each runs one scenario in a folder of models.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <string>
#include <vector>

template <typename Range>
void print(const std::string& label, const Range& items) {
  std::cout << label << ':';
  for (const auto& item : items) std::cout << ' ' << item;
  std::cout << '\n';
}

/// Prints the code with which `action` fails.
template <typename Action>
void print_failure(const std::string& label, const Action& action) {
  try {
    action();
    std::cout << label << ": no failure\n";
  } catch (const Ort::Exception& error) {
    std::cout << label << ": code " << error.GetOrtErrorCode() << '\n';
  }
}

template <typename T>
Ort::Value tensor(const std::vector<T>& elements, const std::vector<int64_t>& shape) {
  Ort::Value value =
      Ort::Value::CreateTensor<T>(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size());
  std::copy(elements.begin(), elements.end(), value.GetTensorMutableData<T>());
  return value;
}

template <typename T>
std::vector<T> elements(const Ort::Value& value) {
  const T* const first = value.GetTensorData<T>();
  return {first, first + value.GetTensorTypeAndShapeInfo().GetElementCount()};
}

inline const char* const kX[] = {"x"};
inline const char* const kY[] = {"y"};

/// Runs a model from "x" to "y".
inline Ort::Value run(Ort::Session& session, const Ort::Value& x,
                      const Ort::RunOptions& options = {}) {
  return std::move(session.Run(options, kX, &x, 1, kY, 1).front());
}

/// The argument after the scenario's name, if there is one.
inline const char* argument;

inline int run_scenario(const std::map<std::string, void (*)()>& scenarios, char** arguments) {
  argument = arguments[2];
  scenarios.at(arguments[1])();
  std::cout << "answered by " << Ort::GetBuildInfoString() << '\n';
  return 0;
}
