#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include <deque>
#include <functional>

#include "ort/sessions.h"

namespace redshank::ort {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Shape = std::vector<int64_t>;

constexpr ONNXTensorElementDataType kAny{};

Shape shape_in(const OrtTensorTypeAndShapeInfo* info) {
  Shape shape(get<size_t>(api().GetDimensionsCount, info));
  check(api().GetDimensions(info, shape.data(), shape.size()));
  return shape;
}

OrtValue* output_of(OrtKernelContext* context, size_t index, const Shape& shape) {
  return get<OrtValue*>(api().KernelContext_GetOutput, context, index, shape.data(), shape.size());
}

/// A kernel's body, which gives one vector.
auto giving(const std::vector<float>& elements) {
  return [elements](OrtKernelContext* context) {
    std::ranges::copy(elements, data_of<float>(output_of(context, 0, {std::ssize(elements)})));
  };
}

/// The operator "Op".
struct Operator : OrtCustomOp {
  struct Parameter {
    ONNXTensorElementDataType type = kFloat;
    OrtCustomOpInputOutputCharacteristic kind = INPUT_OUTPUT_REQUIRED;
  };

  static const Operator& of(const void* op) { return *static_cast<const Operator*>(op); }

  Operator() : OrtCustomOp{} {
    using Self = const OrtCustomOp*;
    version = kApiVersion;
    GetName = [](Self) { return "Op"; };
    GetInputTypeCount = [](Self op) { return of(op).inputs.size(); };
    GetInputType = [](Self op, size_t i) { return of(op).inputs.at(i).type; };
    GetInputCharacteristic = [](Self op, size_t i) { return of(op).inputs.at(i).kind; };
    GetOutputTypeCount = [](Self op) { return of(op).outputs.size(); };
    GetOutputType = [](Self op, size_t i) { return of(op).outputs.at(i).type; };
    GetOutputCharacteristic = [](Self op, size_t i) { return of(op).outputs.at(i).kind; };
    GetStartVersion = [](Self op) { return of(op).first_opset; };
    InferOutputShapeFn = [](Self op, OrtShapeInferContext* context) -> OrtStatus* {
      if (of(op).rule) of(op).apply_rule(context);
      return nullptr;
    };
    CreateKernel = [](Self op, const OrtApi*, const OrtKernelInfo* info) -> void* {
      if (of(op).inspect) of(op).inspect(info);
      ++of(op).kernels;
      return const_cast<OrtCustomOp*>(op);
    };
    KernelCompute = [](void* op, OrtKernelContext* context) { of(op).body(context); };
    KernelDestroy = [](void* op) { --of(op).kernels; };
  }

  void apply_rule(OrtShapeInferContext* context) const {
    const Shape shape = rule(shape_in(
        get<OrtTensorTypeAndShapeInfo*>(api().ShapeInferContext_GetInputTypeShape, context, 0)));
    const auto info = make(api().ReleaseTensorTypeAndShapeInfo, api().CreateTensorTypeAndShapeInfo);
    check(api().SetDimensions(info.get(), shape.data(), shape.size()));
    check(api().ShapeInferContext_SetOutputTypeShape(context, 0, info.get()));
  }

  std::vector<Parameter> inputs{1};
  std::vector<Parameter> outputs{1};
  int first_opset = 1;
  std::function<Shape(const Shape&)> rule;
  std::function<void(const OrtKernelInfo*)> inspect;
  std::function<void(OrtKernelContext*)> body = giving({7});
  mutable int kernels = 0;
};

/// A model of one node in the standard domain, of which it imports version 17.
ModelWriter calling(const std::vector<std::string>& inputs = {"x"}, const Shape& shape = {-1}) {
  return ModelWriter()
      .input("x", shape)
      .node_of("", "Op", inputs, {"y"}, {{"count", 3}})
      .output("y");
}

class OrtOperators : public OrtSessions {
 protected:
  OrtOperators() { check(api().AddCustomOpDomain(options.get(), domain.get())); }

  Operator& add() {
    check(api().CustomOpDomain_Add(domain.get(), &operators.emplace_back()));
    return operators.back();
  }

  [[nodiscard]] std::vector<float> result(const ModelWriter& model = calling()) const {
    return elements_of<float>(run(load(model).get(), x.get()).get());
  }

  [[nodiscard]] std::string failure_to_run(const ModelWriter& model = calling()) const {
    const OrtValue* const inputs[] = {x.get()};
    OrtValue* y = nullptr;
    return outcome(api().Run(load(model).get(), nullptr, kInputs, inputs, 1, kOutputs, 1, &y));
  }

  [[nodiscard]] Shape declared_shape(const ModelWriter& model) const {
    const auto type =
        make(api().ReleaseTypeInfo, api().SessionGetOutputTypeInfo, load(model).get(), 0);
    return shape_in(
        get<const OrtTensorTypeAndShapeInfo*>(api().CastTypeInfoToTensorInfo, type.get()));
  }

  std::deque<Operator> operators;
  Owned<OrtCustomOpDomain> domain =
      make(api().ReleaseCustomOpDomain, api().CreateCustomOpDomain, "");
};

TEST_F(OrtOperators, HaveOneKernelForAsLongAsTheSession) {
  Operator& op = add();
  op.inspect = [](const OrtKernelInfo* info) {
    EXPECT_EQ(get<int64_t>(api().KernelInfoGetAttribute_int64, info, "count"), 3);
    size_t count = 0;
    EXPECT_EQ(
        outcome(api().KernelInfoGetAttributeArray_string(info, "count", nullptr, nullptr, &count)),
        "1: The attribute 'count' has another type.");
  };
  auto session = load(calling());
  domain.reset();
  options.reset();

  EXPECT_THAT(elements_of<float>(run(session.get(), x.get()).get()), ElementsAre(7));
  EXPECT_EQ(op.kernels, 1);
  session.reset();
  EXPECT_EQ(op.kernels, 0);
}

TEST_F(OrtOperators, AreAskedOnlyWhatTheirVersionHas) {
  Operator& op = add();
  op.inputs[0].kind = INPUT_OUTPUT_VARIADIC;
  op.first_opset = 99;
  op.KernelComputeV2 = [](void*, OrtKernelContext*) {
    return api().CreateStatus(ORT_NO_SUCHFILE, "The second version.");
  };

  op.version = kVariadicSince - 1;
  EXPECT_THAT(failure_to_load(calling({"x", "x"})), HasSubstr("takes at most 1"));
  op.version = kVariadicSince;
  EXPECT_THAT(result(calling({"x", "x"})), ElementsAre(7));
  op.version = kStatusesSince;
  EXPECT_THAT(failure_to_run(), testing::MatchesRegex("3: .* The second version."));
  op.version = kRulesSince;
  EXPECT_THAT(failure_to_load(calling()), HasSubstr("needs version 99 of its domain"));
  op.version = kApiVersion + 1;
  EXPECT_THAT(failure_to_load(calling()), HasSubstr("is for version 33 of the API"));
}

TEST_F(OrtOperators, AreChosenByTypeAndThenByVersion) {
  for (const int first_opset : {1, 17, 11, 18}) {
    Operator& op = add();
    op.first_opset = first_opset;
    op.body = giving({static_cast<float>(first_opset)});
  }
  EXPECT_THAT(result(), ElementsAre(17));
  operators[1].inputs[0].type = kInt64;
  EXPECT_THAT(result(), ElementsAre(11));
  operators[2].GetEndVersion = [](const OrtCustomOp*) { return 12; };
  EXPECT_THAT(result(), ElementsAre(1));
  EXPECT_THAT(failure_to_load(calling({})), HasSubstr("None of its operator's 4 definitions fits"));
}

TEST_F(OrtOperators, HoldNodesToTheirSignature) {
  Operator& op = add();
  op.inputs = {{kFloat}, {kAny, INPUT_OUTPUT_VARIADIC}};
  const auto mixed = calling({"x", "x", "k"}).typed_input("k", ElementType::Int64);
  EXPECT_THAT(failure_to_load(calling()),
              HasSubstr("has 1 inputs, but its operator takes at least 2"));
  EXPECT_THAT(failure_to_load(calling({"", "x"})), HasSubstr("cannot do without input 0"));
  EXPECT_THAT(failure_to_load(mixed),
              HasSubstr("Input 2 is tensor(int64), but its operator takes tensor(float)"));

  op.GetVariadicInputHomogeneity = [](const OrtCustomOp*) { return 0; };
  EXPECT_EQ(failure_to_load(mixed), "ok");
  op.outputs[0].type = kAny;
  EXPECT_THAT(failure_to_load(mixed), HasSubstr("give the type of output 0"));
  std::ranges::reverse(op.inputs);
  EXPECT_THAT(failure_to_load(mixed), HasSubstr("last input may be variadic"));
}

TEST_F(OrtOperators, GiveAnUndefinedOutputTheTypeOfAnInputOrElseOfTheModel) {
  Operator& op = add();
  op.inputs = {{kAny}};
  op.outputs = {{kAny, INPUT_OUTPUT_VARIADIC}};
  op.body = [](OrtKernelContext* context) { output_of(context, 0, {1}); };
  const auto model =
      ModelWriter().input("x", {2}).node("Op", {"x"}, "y").typed_output("y", ElementType::Int64);
  const auto output_bytes = [&] {
    return get<size_t>(api().GetTensorSizeInBytes, run(load(model).get(), x.get()).get());
  };

  EXPECT_EQ(output_bytes(), sizeof(float));
  op.GetVariadicOutputHomogeneity = [](const OrtCustomOp*) { return 0; };
  EXPECT_EQ(output_bytes(), sizeof(int64_t));
}

TEST_F(OrtOperators, HaveTheirRuleBelievedOnlyWhereItRestsOnKnownSizes) {
  Operator& op = add();
  op.rule = [](const Shape& shape) { return Shape{shape.empty() ? 1 : shape[0] + 2, 5}; };
  EXPECT_THAT(declared_shape(calling({"x"}, {2})), ElementsAre(4, 5));
  EXPECT_THAT(declared_shape(calling({"x"}, {-1})), ElementsAre(-1, 5));
  EXPECT_THAT(failure_to_run(), HasSubstr("its shape rule gave"));

  const auto of_any_rank =
      ModelWriter().typed_input("x", ElementType::Float32).node("Op", {"x"}, "y").output("y");
  EXPECT_THAT(result(of_any_rank), ElementsAre(7));
  op.rule = [](const Shape& shape) { return Shape{shape.at(1)}; };
  EXPECT_THAT(result(), ElementsAre(7));
}

TEST_F(OrtOperators, MustGiveEachOutputOneShape) {
  Operator& op = add();
  op.body = [](OrtKernelContext*) {};
  EXPECT_THAT(failure_to_run(), HasSubstr("gave an output 0 that is nothing"));

  op.body = [](OrtKernelContext* context) {
    EXPECT_EQ(output_of(context, 1, {1}), nullptr);
    const OrtValue* const first = output_of(context, 0, {1});
    EXPECT_EQ(output_of(context, 0, {1}), first);
    output_of(context, 0, {2});
  };
  EXPECT_THAT(failure_to_run(), HasSubstr("has the shape (1) already, and cannot take (2)"));
}

TEST_F(OrtOperators, NeedNotWriteAnAlias) {
  Operator& op = add();
  op.GetAliasMap = [](int** inputs, int** outputs) -> size_t {
    static int zero = 0;
    *inputs = *outputs = &zero;
    return 1;
  };
  op.body = [](OrtKernelContext* context) { output_of(context, 0, {1, 2}); };
  EXPECT_THAT(result(), ElementsAre(1, 2));
}

TEST_F(OrtOperators, VisitEachIndexOnceInParallelWithScratchMemory) {
  check(api().SetIntraOpNumThreads(options.get(), 2));
  add().body = [](OrtKernelContext* context) {
    constexpr size_t kCount = 7;
    auto* const visits =
        static_cast<float*>(get<void*>(api().KernelContext_GetScratchBuffer, context,
                                       allocator()->Info(allocator()), kCount * sizeof(float)));
    std::fill_n(visits, kCount, 0);
    for (const size_t batches : {0, 1, 3, 100}) {
      const auto visit = [](void* counts, size_t i) { ++static_cast<float*>(counts)[i]; };
      check(api().KernelContext_ParallelFor(context, visit, kCount, batches, visits));
    }
    giving({visits, visits + kCount})(context);
    allocator()->Free(allocator(), visits);
  };
  EXPECT_EQ(result(), std::vector<float>(7, 4));
}

ModelWriter asking() {
  return ModelWriter().input("x", {-1}).node_of("org.example", "Answer", {}, {"y"}).output("y");
}

#ifdef _WIN32
void close_library(void* handle) { FreeLibrary(static_cast<HMODULE>(handle)); }

bool is_loaded(const std::filesystem::path& library) {
  return GetModuleHandleW(library.filename().c_str()) != nullptr;
}
#else
void close_library(void* handle) { dlclose(handle); }

bool is_loaded(const std::filesystem::path& library) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_NOLOAD);
  return handle != nullptr && dlclose(handle) == 0;
}
#endif

TEST_F(OrtOperators, KeepTheirLibraryLoadedUnderASession) {
  const std::filesystem::path library = folder / "operators.library";
  std::filesystem::copy_file(REDSHANK_TEST_OPERATORS, library);
  close_library(
      get<void*>(api().RegisterCustomOpsLibrary, options.get(), library.string().c_str()));
  auto session = load(asking());
  options.reset();
  EXPECT_TRUE(is_loaded(library));
  EXPECT_THAT(elements_of<float>(run(session.get(), x.get()).get()), ElementsAre(42));
  session.reset();
  EXPECT_FALSE(is_loaded(library));
}

TEST_F(OrtOperators, AreForgottenIfTheirLibraryFails) {
  check(api().AddSessionConfigEntry(options.get(), "fail", ""));
  const std::filesystem::path library = REDSHANK_TEST_OPERATORS;
  EXPECT_EQ(outcome(api().RegisterCustomOpsLibrary_V2(options.get(), library.c_str())),
            "2: As asked.");
  EXPECT_THAT(failure_to_load(asking()), HasSubstr("org.example"));
  EXPECT_THAT(outcome(api().RegisterCustomOpsLibrary_V2(options.get(), (folder / "no.so").c_str())),
              HasSubstr("1: Failed to load library " + (folder / "no.so").string()));
}

}  // namespace
}  // namespace redshank::ort
