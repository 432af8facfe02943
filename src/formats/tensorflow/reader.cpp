#include "formats/tensorflow/reader.h"

#include <algorithm>
#include <unordered_map>

#include "base/element_types.h"
#include "formats/foreign/numerals.h"
#include "formats/foreign/parsing.h"
#include "formats/tensorflow/operation.h"

namespace redshank::formats::tensorflow {
namespace {

// Up to this version, a placeholder of unknown rank was written as a scalar.
constexpr Index kLastWithoutUnknownRank = 21;

constexpr std::string_view kControlFlow =
    "Case Enter Exit If LoopCond Merge NextIteration RefEnter RefExit RefMerge RefSwitch "
    "StatelessCase "
    "StatelessIf StatelessWhile Switch While";
constexpr std::string_view kNotFrozen =
    "PartitionedCall StatefulPartitionedCall VarHandleOp Variable VariableV2";

/// What a graph has that is no result of inference.
constexpr std::string_view kNoResults =
    "Assert Assign AssignVariableOp Const HistogramSummary ImageSummary MergeSummary NoOp "
    "Placeholder "
    "RestoreV2 SaveV2 ScalarSummary";

constexpr std::string_view kKeepRank = "Add AddV2 BiasAdd Cast Identity Mul Pad RealDiv Sub";
constexpr std::string_view kTakeImages =
    "AvgPool Conv2D DepthwiseConv2dNative FusedBatchNorm FusedBatchNormV3 MaxPool ResizeBicubic "
    "ResizeBilinear ResizeNearestNeighbor";

const OperationType* find_type(std::string_view op) {
  return find_entry<OperationType>({array_operations(), image_operations(), math_operations()}, op);
}

std::optional<std::string> refusal_of(std::string_view op) {
  if (is_among(op, "Const Placeholder") || find_type(op) != nullptr) return std::nullopt;
  if (is_among(op, kControlFlow)) return "is control flow.";
  return is_among(op, kNotFrozen) ? "shows that the graph is not frozen." : "";
}

/// "x:1" is output 1 of x, and "x" is its output 0.
std::pair<std::string_view, std::size_t> split_name(std::string_view tensor) {
  const std::size_t colon = tensor.rfind(':');
  const auto index = colon != std::string_view::npos
                         ? parse_number<std::uint16_t>(tensor.substr(colon + 1))
                         : std::nullopt;
  return {index ? tensor.substr(0, colon) : tensor, index.value_or(0)};
}

std::string tensor_name(std::string_view node, std::size_t index) {
  return index == 0 ? std::string(node) : text("{}:{}", node, index);
}

/// How many of a node's outputs are results of inference.
Index count_outputs(const NodeDef& node) {
  if (node.op == "TopKV2") return 2;
  if (is_among(node.op, "IdentityN ShapeN"))
    return std::ranges::count_if(node.inputs, [](auto name) { return !name.starts_with('^'); });
  return std::min<Index>(node.integer(node.op == "Unpack" ? "num" : "num_split", 1), 1 << 16);
}

class Reader {
 public:
  Reader(const File& file, const Amendments& amendments)
      : file_(file),
        graph_(file.contents.bytes),
        translation_(amendments),
        inputs_(graph_.nodes.size()) {
    link();
    choose_outputs(amendments.outputs);
  }

  Document read() {
    for (const Vertex& layer : network_.layers) {
      if (layer.inputs.empty()) continue;
      const std::size_t origin = network_.origin_of(layer.inputs[0], kKeepRank);
      if (is_among(layer.type, kTakeImages)) ranks_.emplace(origin, 4);
      if (layer.type == "MatMul") ranks_.emplace(origin, 2);
    }

    network_.translate(translation_, [&](std::size_t index, const Terms& inputs) {
      inputs_[index] = inputs;
      Terms results = translate(index);
      for (std::size_t i = 0; i < results.size(); ++i)
        translation_.name(results[i], tensor_name(graph_.nodes[index].name, i));
      return results;
    });
    return translation_.finish("");
  }

 private:
  void link() {
    for (const NodeDef& node : graph_.nodes) {
      if (!places_.emplace(node.name, places_.size()).second)
        fail(ErrorCode::InvalidGraph, "Two nodes are called '{}'.", node.name);
    }

    is_read_.resize(graph_.nodes.size());
    for (const NodeDef& node : graph_.nodes) {
      Vertex vertex{std::string(node.op), std::string(node.name), {}, refusal_of(node.op)};
      for (const std::string_view input : node.inputs) {
        const bool only_waits = input.starts_with('^');
        const auto [name, index] = split_name(input.substr(only_waits ? 1 : 0));
        const auto found = places_.find(name);
        if (found != places_.end()) is_read_[found->second] = true;
        if (only_waits) continue;
        if (found == places_.end())
          fail(ErrorCode::InvalidGraph, "The node '{}' reads '{}', which is not in the graph.",
               node.name, input);
        vertex.inputs.push_back({found->second, index});
      }
      network_.layers.push_back(std::move(vertex));
    }
  }

  /// A graph does not say which its outputs are, so they are whatever nothing reads.
  void choose_outputs(const Strings& chosen) {
    std::vector<NamedPort> known;
    for (std::size_t layer = 0; layer < graph_.nodes.size(); ++layer) {
      const NodeDef& node = graph_.nodes[layer];
      known.push_back({std::string(node.name), {layer}});
      for (Index i = 0;
           !is_read_[layer] && !is_among(node.op, kNoResults) && i < count_outputs(node); ++i)
        network_.outputs.push_back(
            {tensor_name(node.name, i), {layer, static_cast<std::size_t>(i)}});
    }

    Strings names;
    for (const std::string& tensor : chosen) {
      const auto [node, index] = split_name(tensor);
      const std::string name = tensor_name(node, index);
      if (const auto found = places_.find(node); found != places_.end())
        known.push_back({name, {found->second, index}});
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
    network_.choose_outputs(names, known);
  }

  Operation operation_at(std::size_t index) {
    return {translation_, graph_.nodes[index], inputs_[index], [this, index](std::size_t i) {
              input_at(inputs_[index], i);
              return operation_at(network_.layers[index].inputs[i].layer);
            }};
  }

  Terms translate(std::size_t index) {
    const NodeDef& node = graph_.nodes[index];
    if (node.op == "Const") return {constant(node)};
    if (node.op == "Placeholder") return {placeholder(index)};
    return find_type(node.op)->rule(operation_at(index));
  }

  Term constant(const NodeDef& node) {
    const auto [shape, elements] = node.tensor("value", file_.contents.storage);
    const bool is_weight = !kIndices.contains(elements.type()) && !elements.shape().empty();
    const Term value = is_weight ? translation_.weight(std::string(node.name), elements)
                                 : translation_.constant(elements);
    if (!is_weight) value.edge()->name = node.name;
    return elements.shape().size() == shape.size() ? value
                                                   : value.apply("Expand", {value.list(shape)});
  }

  /// One whose rank is not given takes that of the first operation to need one.
  Term placeholder(std::size_t index) {
    const NodeDef& node = graph_.nodes[index];
    std::optional<Integers> sizes = node.shape("shape");
    if (sizes && sizes->empty() && graph_.producer_version <= kLastWithoutUnknownRank)
      sizes.reset();
    if (!sizes && ranks_.contains(index)) sizes = Integers(ranks_[index], -1);

    ValueInfo info{std::string(node.name), node.type("dtype")};
    if (sizes) {
      std::vector<Dimension>& shape = info.shape.emplace();
      for (const Index size : *sizes) shape.push_back(size < 0 ? Dimension{} : Dimension{size});
    }
    return translation_.input(std::move(info), 3);
  }

  const File& file_;
  GraphDef graph_;
  Translation translation_;
  Network network_;
  std::unordered_map<std::string_view, std::size_t> places_;
  std::unordered_map<std::size_t, Index> ranks_;
  std::vector<bool> is_read_;
  std::vector<Terms> inputs_;
};

}  // namespace

Document read(const File& file, const Amendments& amendments) {
  return parsing(file, "a TensorFlow graph", [&] { return Reader(file, amendments).read(); });
}

}  // namespace redshank::formats::tensorflow
