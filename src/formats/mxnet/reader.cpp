// A symbol does not tell its weights from its inputs, nor give any shapes. An input is a variable
// that the parameters lack, and its shape is read off the first layer that it meets.

#include "formats/mxnet/reader.h"

#include <algorithm>
#include <set>

#include "base/element_types.h"
#include "formats/mxnet/operation.h"
#include "formats/mxnet/params.h"

namespace redshank::formats::mxnet {
namespace {

constexpr std::string_view kVariable = "null";

/// Their second input is a label, which only training reads.
constexpr std::string_view kLosses =
    "LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput SVMOutput Softmax "
    "SoftmaxOutput";

constexpr std::string_view kBatchNorms =
    "BatchNorm BatchNorm_v1 CuDNNBatchNorm _contrib_SyncBatchNorm";

/// All their inputs but the first are weights.
constexpr std::string_view kWeighted =
    "Convolution Convolution_v1 Deconvolution Embedding FullyConnected InstanceNorm LayerNorm "
    "LeakyReLU";

constexpr std::string_view kKeepShape =
    "Activation BatchNorm Cast Dropout _MinusScalar _MulScalar _copy _div_scalar _minus_scalar "
    "_mul_scalar _plus_scalar broadcast_div broadcast_mul broadcast_sub clip identity";

const OperationType* find_type(std::string_view type) {
  return find_entry<OperationType>({layer_operations(), tensor_operations()}, type);
}

/// A dense network takes images as well as rows, if the first thing that it does is to flatten
/// them.
void free_flattened_inputs(Document& document) {
  const auto flattens = [](const Node* node) { return node->is("Flatten"); };
  for (std::size_t i = 0; Declaration & input : document.interface.inputs) {
    const Edge& edge = *document.graph.inputs()[i++];
    const std::vector<Dimension> shape = input.info.shape.value_or(std::vector<Dimension>());
    if (shape.size() != 2 || shape[0].size || !std::ranges::all_of(edge.consumers, flattens))
      continue;
    input.takes_any_rank = true;
    document.metadata.custom["redshank.features." + input.info.name] =
        std::to_string(shape[1].size.value_or(1));
  }
}

class Reader {
 public:
  Reader(const Parts& parts, const Amendments& amendments)
      : parts_(parts), translation_(amendments) {
    Symbol symbol = read_symbol(parts.network);
    network_.layers = std::move(symbol.nodes);
    settings_ = std::move(symbol.settings);

    const std::size_t count = network_.layers.size();
    for (std::size_t index = 0; index < count; ++index) prepare(index);
    for (const Port head : symbol.heads) network_.outputs.push_back({name_of(head), head});
    network_.choose_outputs(amendments.outputs, names(count));
  }

  Document read() {
    for (const std::size_t index : network_.order()) {
      const Vertex& layer = network_.layers[index];
      const bool has_shape =
          is_among(layer.type, "Convolution Convolution_v1 Deconvolution Embedding FullyConnected");
      if (has_shape && layer.inputs.size() > 1) {
        const std::string through =
            text("{} {}", kKeepShape,
                 layer.type == "FullyConnected" ? "Flatten flatten" : "Pad Pooling");
        first_layers_.emplace(network_.origin_of(layer.inputs[0], through), index);
      }
    }

    network_.translate(translation_, [&](std::size_t index, const Terms& inputs) -> Terms {
      const Vertex& layer = network_.layers[index];
      if (layer.type == kVariable) return {variable(index)};
      Terms results = find_type(layer.type)->rule({layer.type, settings_[index], inputs});
      for (std::size_t i = 0; i < results.size(); ++i)
        translation_.name(results[i], name_of({index, i}));
      return results;
    });
    Document document = translation_.finish("");
    free_flattened_inputs(document);
    return document;
  }

 private:
  void prepare(std::size_t index) {
    const std::string type = network_.layers[index].type;
    if (type != kVariable && find_type(type) == nullptr) network_.layers[index].refusal = "";

    // In the oldest files, the running statistics are not among the nodes.
    if (is_among(type, kBatchNorms) && network_.layers[index].inputs.size() == 3) {
      for (const char* const suffix : {"_moving_mean", "_moving_var"}) {
        network_.layers[index].inputs.push_back({network_.layers.size()});
        network_.layers.push_back({std::string(kVariable), network_.layers[index].name + suffix});
        settings_.emplace_back();
      }
    }

    std::vector<Port>& inputs = network_.layers[index].inputs;
    if (is_among(type, kLosses) && inputs.size() > 1) inputs.resize(1);
    for (std::size_t i = 1;
         i < inputs.size() && (is_among(type, kWeighted) || is_among(type, kBatchNorms)); ++i)
      weights_.insert(inputs[i].layer);
  }

  /// As MXNet lists outputs.
  [[nodiscard]] std::string name_of(Port port) const {
    const Vertex& layer = network_.layers[port.layer];
    if (layer.type == kVariable) return layer.name;
    return text("{}_output{}", layer.name,
                is_among(layer.type, "SliceChannel split") ? std::to_string(port.index) : "");
  }

  /// Each node by its own name, and then each value that is read or given by MXNet's.
  [[nodiscard]] std::vector<NamedPort> names(std::size_t count) const {
    std::vector<NamedPort> known;
    known.reserve(count);
    for (std::size_t index = 0; index < count; ++index)
      known.push_back({network_.layers[index].name, {index}});
    for (std::size_t index = 0; index < count; ++index) {
      known.push_back({name_of({index}), {index}});
      for (const Port input : network_.layers[index].inputs)
        known.push_back({name_of(input), input});
    }
    known.insert(known.end(), network_.outputs.begin(), network_.outputs.end());
    return known;
  }

  /// Null if there is none. A network of one variable needs no file.
  const Tensor* find_parameter(const std::string& name) {
    if (!params_) {
      const bool has_weights = std::ranges::count(network_.layers, kVariable, &Vertex::type) > 1;
      const std::optional<File> file = has_weights ? std::optional(parts_.weights()) : std::nullopt;
      params_ = file ? read_params(*file) : Params();
      params_name_ = file ? file->name : "the parameters";
    }
    const auto found = params_->find(name);
    return found != params_->end() ? &found->second : nullptr;
  }

  Term variable(std::size_t index) {
    const std::string& name = network_.layers[index].name;
    if (const Tensor* weight = find_parameter(name)) return translation_.weight(name, *weight);
    if (weights_.contains(index)) {
      throw FileError({ErrorCode::InvalidGraph,
                       text("The weight '{}' is not in {}. Are the two files of one model?", name,
                            params_name_)});
    }

    ValueInfo info{name, ElementType::Float32};
    if (const auto first = first_layers_.find(index); first != first_layers_.end())
      describe(info, first->second, index);
    if (settings_[index].has("__shape__")) {
      std::vector<Dimension>& shape = info.shape.emplace();
      for (const Index size : settings_[index].integers("__shape__"))
        shape.push_back(size > 0 ? Dimension{size} : Dimension{});
    }

    // With nothing to go by, it is an image.
    if (!info.shape) info.shape.emplace(4);
    return translation_.input(std::move(info), 1);
  }

  void describe(ValueInfo& input, std::size_t first, std::size_t own) {
    const Vertex& layer = network_.layers[first];
    const Tensor* const weights = find_parameter(network_.layers[layer.inputs[1].layer].name);
    if (weights == nullptr || weights->shape().size() < 2) return;
    const std::span<const Index> sizes = weights->shape();

    std::vector<Dimension>& shape = input.shape.emplace(sizes.size());
    if (layer.type == "Embedding") return;
    if (layer.inputs[0].layer == own && kNarrowFloats.contains(weights->type()))
      input.type = weights->type();
    shape[1].size = layer.type == "Deconvolution"
                        ? sizes[0]
                        : checked_multiply(sizes[1], settings_[first].integer("num_group", 1));
  }

  const Parts& parts_;
  Translation translation_;
  Network network_;
  std::vector<Settings> settings_;
  std::set<std::size_t> weights_;
  std::map<std::size_t, std::size_t> first_layers_;  // of each input
  std::optional<Params> params_;
  std::string params_name_;
};

}  // namespace

Document read(const Parts& parts, const Amendments& amendments) {
  return Reader(parts, amendments).read();
}

}  // namespace redshank::formats::mxnet
