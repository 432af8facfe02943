#include "formats/caffe/net.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/spelling.h"

namespace redshank::formats::caffe {
namespace {

constexpr std::string_view kLayerFields =
    "blob_share_mode blobs blobs_lr bottom exclude include loss_weight name param phase "
    "propagate_down top type weight_decay";

/// The types of the first generation, whose names were constants such as INNER_PRODUCT.
constexpr std::string_view kFirstTypes[] = {
    "AbsVal",  "ArgMax",  "BNLL",  "Concat",   "Convolution",  "Crop",    "Deconvolution",
    "Dropout", "Eltwise", "Exp",   "Flatten",  "InnerProduct", "LRN",     "MemoryData",
    "MVN",     "Pooling", "Power", "ReLU",     "Sigmoid",      "Silence", "Slice",
    "Softmax", "Split",   "TanH",  "Threshold"};

std::string type_of(const Field& layer) {
  if (layer.has("layer"))
    fail(ErrorCode::NotImplemented,
         "is in Caffe's format of 2013. Run upgrade_net_proto_text on it.");
  std::string type = layer.word("type");
  if (type.empty())
    fail(ErrorCode::InvalidGraph, "has a layer with no type, on line {}.", layer.line);
  if (layer.name == "layer") return type;

  std::string letters = lower_case(type);
  std::erase(letters, '_');
  const auto* const found = std::ranges::find(kFirstTypes, letters, lower_case);
  return found != std::end(kFirstTypes) ? std::string(*found) : type;
}

/// Whether the TEST phase, with the file's own level and stages, meets a layer's rule.
bool meets(const Field& state, const Field& rule) {
  const Strings stages = state.words("stage");
  const auto is_on = [&](const std::string& stage) {
    return std::ranges::count(stages, stage) > 0;
  };
  const Index level = state.integer("level", 0);
  return is_among(rule.word("phase", "TEST"), "TEST 1") &&
         rule.integer("min_level", level) <= level && rule.integer("max_level", level) >= level &&
         std::ranges::all_of(rule.words("stage"), is_on) &&
         std::ranges::none_of(rule.words("not_stage"), is_on);
}

bool is_included(const Field& layer, const Field& state) {
  const auto is_met = [&](const Field* rule) { return meets(state, *rule); };
  return layer.has("include") ? std::ranges::any_of(layer.messages("include"), is_met)
                              : std::ranges::none_of(layer.messages("exclude"), is_met);
}

std::vector<Integers> shapes_in(const Field& message, std::string_view field) {
  std::vector<Integers> shapes;
  for (const Field* shape : message.messages(field)) shapes.push_back(shape->integers("dim"));
  return shapes;
}

class Linker {
 public:
  Net link(const Field& root) && {
    std::vector<Integers> shapes = shapes_in(root, "input_shape");
    for (std::size_t i = 0; const Index size : root.integers("input_dim")) {
      if (i++ % 4 == 0) shapes.emplace_back();
      shapes.back().push_back(size);
    }
    add_inputs(root, root.words("input"), shapes);

    const Field& state = root.message("state");
    for (const Field& field : root.fields) {
      if (field.is_message && is_among(field.name, "layer layers")) {
        if (is_included(field, state)) add_layer(field);
      } else if (!is_among(field.name,
                           "debug_info force_backward input input_dim input_shape mem_param name "
                           "state")) {
        fail(ErrorCode::InvalidGraph, "has '{}' on line {}, which is no part of a network.",
             field.name, field.line);
      }
    }

    for (const NamedPort& blob : blobs_) {
      const bool is_input = net_.network.layers[blob.port.layer].type == "Input";
      if (!is_input && unread_.contains(blob.name) && is_latest(blob))
        net_.network.outputs.push_back(blob);
    }
    net_.names.insert(net_.names.end(), blobs_.begin(), blobs_.end());
    return std::move(net_);
  }

 private:
  void add_layer(const Field& layer) {
    const std::string type = type_of(layer);
    const Strings tops = layer.words("top");
    if (type == "Input") {
      add_inputs(layer, tops, shapes_in(layer.message("input_param"), "shape"));
    } else if (type == "MemoryData") {
      const Field& settings = layer.message("memory_data_param");
      const Integers shape{settings.integer("batch_size"), settings.integer("channels"),
                           settings.integer("height"), settings.integer("width")};
      add_inputs(layer, tops, {shape, {shape[0]}});
    } else {
      add_computed(layer, type, tops);
    }
  }

  void add_inputs(const Field& message, const Strings& names, std::vector<Integers> shapes) {
    if (shapes.size() == 1) shapes.resize(names.size(), Integers(shapes[0]));
    if (shapes.size() != names.size())
      fail(ErrorCode::InvalidGraph, "needs one shape for each of the inputs {}.",
           quoted_list(names));

    for (std::size_t i = 0; i < names.size(); ++i) {
      if (latest_.contains(names[i]))
        fail(ErrorCode::InvalidGraph, "has two blobs called '{}'.", names[i]);
      add({"Input", names[i]},
          {.message = &message, .type = nullptr, .tops = {names[i]}, .shape = shapes[i]});
    }
  }

  void add_computed(const Field& layer, const std::string& type, const Strings& tops) {
    Vertex vertex{type, layer.word("name")};
    for (const std::string& bottom : layer.words("bottom")) {
      const auto found = latest_.find(bottom);
      if (found == latest_.end())
        fail(ErrorCode::InvalidGraph, "has no blob '{}' for the layer '{}' on line {}.", bottom,
             vertex.name, layer.line);
      vertex.inputs.push_back(found->second);
      unread_.erase(bottom);
    }

    const auto* const entry =
        find_entry<LayerType>({detection_layers(), image_layers(), movement_layers(),
                               neuron_layers(), recurrent_layers()},
                              type);
    if (entry == nullptr) {
      const std::string lower = lower_case(type);
      const bool trains = lower.ends_with("data") || lower.ends_with("loss") || lower == "accuracy";
      vertex.refusal = trains ? "is for training. Use the model's deploy.prototxt." : "";
    }
    if (!tops.empty()) net_.names.push_back({vertex.name, {net_.entries.size()}});
    const std::size_t namesakes = namesakes_[vertex.name]++;
    add(std::move(vertex), {&layer, entry, tops, namesakes});
  }

  void add(Vertex vertex, Net::Entry entry) {
    for (std::size_t i = 0; i < entry.tops.size(); ++i) {
      blobs_.push_back({entry.tops[i], {net_.entries.size(), i}});
      latest_.insert_or_assign(entry.tops[i], blobs_.back().port);
      unread_.insert(entry.tops[i]);
    }
    net_.network.layers.push_back(std::move(vertex));
    net_.entries.push_back(std::move(entry));
  }

  [[nodiscard]] bool is_latest(const NamedPort& blob) const {
    return latest_.at(blob.name) == blob.port;
  }

  Net net_;
  std::vector<NamedPort> blobs_;
  std::map<std::string, Port> latest_;
  std::set<std::string> unread_;
  std::map<std::string, std::size_t> namesakes_;
};

[[noreturn]] void refuse_field(const Field& field) {
  fail(ErrorCode::NotImplemented, "has the unknown setting '{}', on line {}.", field.name,
       field.line);
}

}  // namespace

Net link_layers(const Field& root) { return Linker().link(root); }

const Field& settings_of(const Net::Entry& entry) {
  const std::string_view known = entry.type->settings;
  const std::string_view own = known.substr(0, known.find(' '));

  // Caffe ignores another type's settings. But where its own are missing, they may be a fork's.
  for (const Field& field : entry.message->fields) {
    const bool is_harmless =
        field.name.ends_with("_param") && (own.empty() || entry.message->has(own));
    if (!is_among(field.name, kLayerFields) && !is_harmless) refuse_field(field);
  }

  const Field& settings = entry.message->message(own);
  for (const Field& field : settings.fields) {
    if (!is_among(field.name, known) && field.name != "engine" && !field.name.ends_with("filler"))
      refuse_field(field);
  }
  return settings;
}

}  // namespace redshank::formats::caffe
