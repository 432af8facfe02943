// Paths are wide on Windows, and text is UTF-8 everywhere. The fixture's folder is not ASCII.

#include <fstream>

#include "base/scoped_variable.h"
#include "base/utf8_path.h"
#include "ort/sessions.h"

namespace redshank::ort {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kDataKey = "session.optimized_model_external_initializers_file_name";
constexpr std::int64_t kColumns = 200;

ModelWriter summing() {
  return ModelWriter()
      .input("x", {2})
      .weight("w", {2, kColumns}, std::vector<float>(2 * kColumns, 1))
      .node("MatMul", {"x", "w"}, "y")
      .output("y");
}

std::string read(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

class OrtPaths : public OrtSessions {
 protected:
  std::string save(const std::string& data_name) {
    check(api().SetOptimizedModelFilePath(options.get(), model.c_str()));
    check(api().AddSessionConfigEntry(options.get(), kDataKey, data_name.c_str()));
    return failure_to_load(summing());
  }

  /// Writes a model that says that its weights are at `location`, and puts them at `data`.
  void write(const std::string& location, const fs::path& data) {
    const std::string stand_in(location.size(), 'z');
    ASSERT_EQ(save(stand_in), "ok");
    std::string bytes = read(model);
    std::ofstream(model, std::ios::binary)
        << bytes.replace(bytes.find(stand_in), location.size(), location);

    fs::create_directories(data.parent_path());
    fs::remove(data);
    fs::rename(folder / stand_in, data);
  }

  /// "ok" if it loads and gives the right sums.
  [[nodiscard]] std::string try_model(const OrtSessionOptions* given = nullptr) const {
    OrtSession* session = nullptr;
    std::string result =
        outcome(api().CreateSession(environment.get(), model.c_str(), given, &session));
    if (session != nullptr) {
      EXPECT_EQ(elements_of<float>(run(session, x.get()).get()), std::vector<float>(kColumns, 3));
    }
    api().ReleaseSession(session);
    return result;
  }

  fs::path model = folder / u8"modèle.onnx";
};

TEST_F(OrtPaths, MayNameAnotherFrameworksModel) {
  model.replace_extension(".prototxt");
  std::ofstream(model) << R"(
    input: "x" input_shape { dim: 2 }
    layer { type: "Reduction" bottom: "x" top: "y" }
    layer { type: "Reshape" bottom: "y" top: "y" reshape_param { shape { dim: 1 } } }
    layer { type: "Tile" bottom: "y" top: "y" tile_param { axis: 0 tiles: )"
                       << kColumns << " } }";
  EXPECT_EQ(try_model(), "ok");
}

TEST_F(OrtPaths, AppearInMessagesAsUtf8) {
  EXPECT_THAT(try_model(),
              StartsWith("3: Load model from " + testing::TempDir() + "redshank-é鷸🐦"));
}

#ifdef _WIN32
TEST_F(OrtPaths, AreUtf16) { EXPECT_THAT(folder.native(), HasSubstr(L"\x00e9\x9df8\xd83d\xdc26")); }

TEST_F(OrtPaths, OfExternalDataMayHaveBackslashes) {
  write(R"(poids\重み)", folder / "poids" / u8"重み");
  EXPECT_EQ(try_model(), "ok");
}

TEST_F(OrtPaths, OfExternalDataHaveNoDriveAndNoRoot) {
  for (const char* name :
       {R"(C:\data)", "C:data", R"(\data)", R"(a\..\..\data)", R"(\\?\C:\data)"}) {
    EXPECT_THAT(save(name), HasSubstr("must be named within its folder")) << name;
    write(name, folder / "data");
    EXPECT_THAT(try_model(), HasSubstr("is not a file in the model's folder")) << name;
  }
}

TEST_F(OrtPaths, OfExternalDataMustBeUtf8) {
  write("data\xff!", folder / "data");
  EXPECT_THAT(try_model(), HasSubstr("is not UTF-8"));
}

TEST_F(OrtPaths, ThatDifferOnlyInCaseAreOne) {
  EXPECT_THAT(save("Modèle.ONNX"), HasSubstr("needs a name of its own"));
  EXPECT_TRUE(fs::is_empty(folder));
}

// The model has no external data, since wine cannot resolve the links in so long a path.
TEST_F(OrtPaths, MayBeLongerThan260Characters) {
  const fs::path deep = LR"(\\?\)" + (folder / std::string(240, 'a')).native();
  const fs::path shallow = model;
  ASSERT_EQ(save(""), "ok");
  ASSERT_TRUE(fs::create_directory(deep));
  model = deep / model.filename();
  fs::rename(shallow, model);

  EXPECT_EQ(try_model(), "ok");

  fs::rename(model, shallow);
  fs::rename(deep, folder / "short");
}
#endif

TEST_F(OrtPaths, OfExternalDataAreWrittenWithSlashes) {
  fs::create_directory(folder / "poids");
  ASSERT_EQ(save((fs::path("poids") / u8"重み").string()), "ok");
  EXPECT_THAT(read(model), HasSubstr("poids/重み"));
  EXPECT_EQ(try_model(), "ok");
}

TEST_F(OrtPaths, NameFilesInMemory) {
  write("poids/重み", folder / "elsewhere");
  EXPECT_THAT(try_model(), HasSubstr("must be copied with it"));

  std::string data = read(folder / "elsewhere");
  const fs::path name = fs::path("poids") / u8"重み";
  const PathChar* const names[] = {name.c_str()};
  char* const buffers[] = {data.data()};
  const size_t sizes[] = {data.size()};
  const auto given = make(api().ReleaseSessionOptions, api().CreateSessionOptions);
  check(api().AddExternalInitializersFromFilesInMemory(given.get(), names, buffers, sizes, 1));
  EXPECT_EQ(try_model(given.get()), "ok");
}

TEST_F(OrtPaths, OfProfilesComeBackAsUtf8) {
  check(api().EnableProfiling(options.get(), (folder / "profil").c_str()));
  char* const name = get<char*>(api().SessionEndProfiling, load().get(), allocator());
  EXPECT_THAT(name, StartsWith((folder / "profil_").string()));
  EXPECT_TRUE(fs::exists(utf8_path(name)));
  allocator()->Free(allocator(), name);
}

TEST_F(OrtPaths, NameTheCacheOfWeights) {
  write("data", folder / "data");
  const ScopedVariable variable("REDSHANK_CACHE_DIR", folder / "cache");
  EXPECT_EQ(try_model(), "ok");
  const std::vector<fs::path> files(fs::directory_iterator(folder / "cache"), {});
  ASSERT_EQ(files.size(), 1U);

  // A session that could not use the file would write it again.
  fs::last_write_time(files[0], fs::last_write_time(files[0]) - std::chrono::hours(24));
  const fs::file_time_type written = fs::last_write_time(files[0]);
  EXPECT_EQ(try_model(), "ok");
  EXPECT_TRUE(fs::last_write_time(files[0]) == written);
}

}  // namespace
}  // namespace redshank::ort
