// Runs ONNX test folders, optimised and not, with no need of Python:
//
//   redshank_runner FOLDER...
//
// A case is a folder with model.onnx and test_data_set_N/{input,output}_K.pb, and perhaps with
// "rtol" and "atol" in data.json. Each FOLDER is a case, or has cases somewhere beneath it.
#include <algorithm>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

#include "base/error.h"
#include "redshank/session.h"
#include "runner/values.h"

namespace redshank::runner {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kModel = "model.onnx";

std::vector<fs::path> folders_in(const fs::path& parent) {
  std::vector<fs::path> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent)) {
    if (entry.is_directory()) folders.push_back(entry.path());
  }
  std::ranges::sort(folders);
  return folders;
}

void find_cases(const fs::path& folder, std::vector<fs::path>& cases) {
  if (fs::exists(folder / kModel)) {
    cases.push_back(folder);
  } else {
    for (const fs::path& child : folders_in(folder)) find_cases(child, cases);
  }
}

Tolerance read_tolerance(const fs::path& folder) {
  std::ifstream file(folder / "data.json");
  const std::string json(std::istreambuf_iterator<char>(file), {});
  const auto read = [&](std::string_view key, double& number) {
    const std::size_t found = json.find(key);
    if (found != std::string::npos) number = std::stod(json.substr(json.find(':', found) + 1));
  };

  Tolerance tolerance;
  read(R"("rtol")", tolerance.relative);
  read(R"("atol")", tolerance.absolute);
  return tolerance;
}

/// Throws unless the session gives the outputs in the folder.
void check_data_set(const Session& session, const fs::path& folder, Tolerance tolerance) {
  const auto file = [&](std::string_view role, std::size_t k) {
    return folder / text("{}_{}.pb", role, k);
  };

  std::vector<NamedValue> inputs;
  for (const auto declared : {session.inputs(), session.overridable_initializers()}) {
    for (const ValueInfo& input : declared) {
      const fs::path path = file("input", inputs.size());
      if (fs::exists(path)) inputs.push_back({input.name, read_value(path, input)});
    }
  }
  for (const fs::path& extra :
       {file("input", inputs.size()), file("output", session.outputs().size())}) {
    if (fs::exists(extra)) fail(ErrorCode::Fail, "The model has no use for {}.", extra.string());
  }

  const std::vector<Value> results = session.run(inputs);
  for (std::size_t k = 0; k < results.size(); ++k) {
    const ValueInfo& output = session.outputs()[k];
    const Value expected = read_value(file("output", k), output);
    if (const auto difference = find_difference(results[k], expected, tolerance)) {
      fail(ErrorCode::Fail, "In {}, output '{}' {}.", folder.filename().string(), output.name,
           *difference);
    }
  }
}

void check_case(const fs::path& folder, bool optimize) {
  std::vector<fs::path> data_sets = folders_in(folder);
  std::erase_if(data_sets, [](const fs::path& path) {
    return !path.filename().string().starts_with("test_data_set");
  });
  if (data_sets.empty()) fail(ErrorCode::Fail, "It has no data sets.");

  const Session session(folder / kModel, {.optimize = optimize});
  const Tolerance tolerance = read_tolerance(folder);
  for (const fs::path& data_set : data_sets) check_data_set(session, data_set, tolerance);
}

/// Prints one line if the case fails.
bool passes(const fs::path& folder) {
  for (const bool optimize : {true, false}) {
    try {
      check_case(folder, optimize);
    } catch (const std::exception& error) {
      std::string message = error.what();
      std::ranges::replace(message, '\n', ' ');
      std::cout << folder.string() << (optimize ? ": " : " (not optimised): ") << message << '\n'
                << std::flush;
      return false;
    }
  }
  return true;
}

}  // namespace
}  // namespace redshank::runner

int main(int count, char** arguments) try {
  std::vector<std::filesystem::path> cases;
  for (int i = 1; i < count; ++i) redshank::runner::find_cases(arguments[i], cases);
  if (cases.empty()) {
    std::cerr << "No model.onnx was found. Usage: redshank_runner FOLDER...\n";
    return 2;
  }

  const auto passed = std::ranges::count_if(cases, redshank::runner::passes);
  std::cout << passed << " of " << cases.size() << " cases pass.\n";
  return passed == std::ssize(cases) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
