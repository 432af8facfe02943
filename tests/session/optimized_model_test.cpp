#include "session/optimized_model.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <string>
#include <vector>

#include "formats/model_writer.h"
#include "formats/onnx_writer.h"
#include "formats/read.h"
#include "value/tensor.h"

namespace redshank::tooling {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Index kWidth = 2000;

class OptimizedModel : public testing::Test {
 protected:
  OptimizedModel() { fs::create_directory(folder_); }
  ~OptimizedModel() override { fs::remove_all(folder_); }

  void save(const ModelDestination& destination, const formats::Amendments& amendments = {}) const {
    save_optimized(bytes_of(model_), {}, amendments, destination);
  }

  [[nodiscard]] std::string failure_of(const ModelDestination& destination) const {
    try {
      save(destination);
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  [[nodiscard]] std::vector<std::string> files() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder_))
      names.push_back(entry.path().filename());
    return names;
  }

  /// What the saved model makes of a single 10.
  [[nodiscard]] std::vector<float> results() const {
    float x = 10;
    const Tensor input = Tensor::borrow(ElementType::Float32, Extents{1}, &x);
    const Tensor y = Session(path_).run({{"x", input}})[0].tensor();
    return {y.elements<float>().begin(), y.elements<float>().end()};
  }

  fs::path folder_ = text("{}redshank-saved-{}", testing::TempDir(), getpid());
  fs::path path_ = folder_ / "model.onnx";
  std::string model_ = ModelWriter()
                           .input("x", {-1})
                           .weight("w", {kWidth}, std::vector<float>(kWidth, 3))
                           .node("Neg", {"w"}, "minus")
                           .node("Add", {"x", "minus"}, "y")
                           .output("y")
                           .serialize();
};

TEST_F(OptimizedModel, IsFoldedAndGivesTheSame) {
  save({path_});

  EXPECT_EQ(formats::read_model(formats::Source(path_)).graph.nodes().size(), 1);
  EXPECT_EQ(results(), std::vector<float>(kWidth, 7));
  EXPECT_THAT(files(), ElementsAre("model.onnx"));
}

TEST_F(OptimizedModel, HasTheCallersAmendments) {
  const std::vector<float> ones(kWidth, 1);
  formats::Amendments amendments;
  amendments.sizes_by_name["n"] = 1;
  amendments.initializers["w"] = {ElementType::Float32, {kWidth}, ones.data(), true};

  save({path_, "weights"}, amendments);

  EXPECT_EQ(Session(path_).inputs()[0].shape, std::vector<Dimension>{{.size = 1}});
  EXPECT_THAT(results(), Each(9));
  EXPECT_EQ(fs::file_size(folder_ / "weights"), kWidth * sizeof(float));
}

TEST_F(OptimizedModel, NeitherFoldsNorMergesOperatorsThatAreNotRedshanks) {
  formats::Amendments amendments;
  amendments.operators.push_back(std::make_shared<CustomOperator>(CustomOperator{.name = "Neg"}));

  for (const std::string op_type : {"Neg", "Unheard"}) {
    model_ = ModelWriter()
                 .weight("w", {1}, {3})
                 .node(op_type, {"w"}, "a")
                 .node(op_type, {"w"}, "b")
                 .node("Add", {"a", "b"}, "y")
                 .output("y")
                 .serialize();
    save({path_}, amendments);

    EXPECT_EQ(formats::read_model(formats::Source(path_)).graph.nodes().size(), 3) << op_type;
  }
}

TEST_F(OptimizedModel, NamesThePathAndTheCauseOfAFailure) {
  const fs::path lost = folder_ / "missing/model.onnx";
  EXPECT_THAT(failure_of({lost}), AllOf(HasSubstr(lost), HasSubstr("No such file")));
  EXPECT_THAT(failure_of({folder_}), AllOf(HasSubstr(folder_), HasSubstr("not a regular file")));
  EXPECT_THAT(failure_of({""}), HasSubstr("not the name of a file"));
  EXPECT_THAT(failure_of({path_, "missing/data"}), HasSubstr("missing/data: No such file"));
  EXPECT_THAT(failure_of({path_, "a/../../data"}), HasSubstr("within its folder"));
  EXPECT_THAT(failure_of({path_, folder_ / "data"}), HasSubstr("within its folder"));
  EXPECT_THAT(failure_of({path_, "./model.onnx"}), HasSubstr("a name of its own"));
  EXPECT_THAT(failure_of({path_, "model.onnx.draft"}), HasSubstr("a name of its own"));

  model_.resize(model_.size() / 2);
  EXPECT_THAT(failure_of({path_}), HasSubstr("truncated"));
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(OptimizedModel, LeavesTheOldFileWhenThereIsNoRoom) {
  std::ofstream(path_) << "old";

  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tight{.rlim_cur = 1000, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
  const std::vector<std::string> failures{failure_of({path_}), failure_of({path_, "weights"})};
  setrlimit(RLIMIT_FSIZE, &usual);
  std::ignore = std::signal(SIGXFSZ, handler);

  EXPECT_THAT(failures, Each(HasSubstr("File too large")));
  EXPECT_EQ(fs::file_size(path_), 3);
  EXPECT_THAT(files(), ElementsAre("model.onnx"));
}

/// A graph that no ONNX file lies behind, whose values all have one name.
formats::Document sum_with(Tensor weight) {
  formats::Document document;
  Graph& graph = document.graph;
  Edge* const x = graph.add_input("x", ElementType::Float32, Shape{1});
  Edge* const w = graph.add_constant("x", std::move(weight));
  graph.add_output(graph.add_edge("x"));
  graph.add_node({.op_type = "Add", .opset = 17, .inputs = {x, w}, .outputs = graph.outputs()});
  return document;
}

TEST_F(OptimizedModel, CanBeWrittenFromABareGraph) {
  const Tensor backwards = view_of(tensor_of<float>(Extents{3}, std::vector<float>{1, 2, 3}),
                                   {.shape = {3}, .strides = {-1}}, 2);
  std::ofstream file(path_, std::ios::binary);
  formats::encode_onnx(sum_with(backwards)).model.write([&](std::span<const std::byte> bytes) {
    file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  });
  file.close();

  EXPECT_THAT(results(), ElementsAre(13, 12, 11));
}

TEST_F(OptimizedModel, IsSizedWithoutReadingItsWeights) {
  constexpr Index kCount = Index{1} << 40;
  const formats::Document huge =
      sum_with(view_of(scalar_of(1.0F), {.shape = {kCount}, .strides = {0}}));

  EXPECT_GT(formats::encode_onnx(huge).model.size(), kCount * sizeof(float));
  const auto [model, data] = formats::encode_onnx(huge, {.location = "data"});
  EXPECT_LT(model.size(), 1000);
  EXPECT_EQ(data.size(), kCount * sizeof(float));
}

}  // namespace
}  // namespace redshank::tooling
