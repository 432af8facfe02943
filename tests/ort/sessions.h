// A fixture for tests that load models through the C ABI.
#pragma once

#include <unistd.h>

#include <filesystem>

#include "base/utf8_path.h"
#include "formats/model_writer.h"
#include "ort/client.h"

namespace redshank::ort {

inline constexpr const char* kInputs[] = {"x"};
inline constexpr const char* kOutputs[] = {"y"};

inline ModelWriter adding() {
  return ModelWriter()
      .input("x", {-1})
      .weight("w", {1}, {10})
      .node("Add", {"x", "w"}, "y")
      .output("y");
}

inline Owned<OrtValue> run(OrtSession* session, const OrtValue* input,
                           const OrtRunOptions* options = nullptr) {
  return make(api().ReleaseValue, api().Run, session, options, kInputs, &input, 1, kOutputs, 1);
}

class OrtSessions : public testing::Test {
 protected:
  OrtSessions() { std::filesystem::create_directory(folder); }
  ~OrtSessions() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] Owned<OrtSession> load(const ModelWriter& model = adding()) const {
    const std::string bytes = model.serialize();
    return make(api().ReleaseSession, api().CreateSessionFromArray, environment.get(), bytes.data(),
                bytes.size(), options.get());
  }

  [[nodiscard]] std::string failure_to_load(const ModelWriter& model = adding()) const {
    try {
      return load(model) ? "ok" : "null";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  /// No code page of Windows has its name, and the bird takes two units of UTF-16.
  std::filesystem::path folder =
      utf8_path(testing::TempDir() + "redshank-é鷸🐦-" + std::to_string(getpid()));
  Owned<OrtEnv> environment =
      make(api().ReleaseEnv, api().CreateEnv, ORT_LOGGING_LEVEL_WARNING, "test");
  Owned<OrtSessionOptions> options = make(api().ReleaseSessionOptions, api().CreateSessionOptions);
  Owned<OrtValue> x = vector_of<float>(kFloat, {1, 2});
};

}  // namespace redshank::ort
