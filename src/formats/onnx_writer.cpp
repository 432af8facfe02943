#include "formats/onnx_writer.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/element_types.h"
#include "formats/onnx_fields.h"
#include "formats/onnx_messages.h"

namespace redshank::formats {
namespace {

constexpr Index kFirstIrWithFunctions = 8;
constexpr Index kFirstOpsetWithAnyIdentity = 16;
constexpr std::string_view kFunctionDomain = "other_opsets";

using Imports = std::map<std::string, Index>;

/// The oldest version of the format in which a weight may have this type, and need not be listed as
/// an input. Folding can give a model a weight of a type that none of its own had.
Index first_ir_for(ElementType weight) {
  using enum ElementType;
  if (TypeSet{Float6E2M3, Float6E3M2}.contains(weight)) return 14;
  if (TypeSet{Int2, UInt2}.contains(weight)) return 13;
  if (weight == Float8E8M0) return 12;
  if (weight == Float4E2M1) return 11;
  if (TypeSet{Int4, UInt4}.contains(weight)) return 10;
  return kFloat8s.contains(weight) ? 9 : kFirstIrWithOverrides;
}

/// Gives out names, each once.
class Names {
 public:
  /// `wanted`, or else that with a number after it.
  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    while (name.empty() || !clashes_.try_emplace(name).second) {
      name = text("{}_{}", wanted, ++clashes_[wanted]);
    }
    return name;
  }

 private:
  std::unordered_map<std::string, int> clashes_;
};

/// What all the graphs of a model share as they are written.
struct Writing {
  const Document& document;
  const ExternalData& external;

  Index ir_version = std::max(document.ir_version, kFirstIrWithOverrides);
  Imports imports = document.opsets;
  Names values{};  // a body may not hide a name of the graphs around it
  std::vector<Rope> functions{};
  Rope external_data{};
};

void add_imports(Rope& message, std::uint32_t field, const Imports& imports) {
  for (const auto& [domain, version] : imports) {
    message.message(field, Rope()
                               .string(OperatorSetIdProto::kDomain, domain)
                               .integer(OperatorSetIdProto::kVersion, version));
  }
}

void add_text(Rope& message, std::uint32_t field, std::string_view value) {
  if (!value.empty()) message.string(field, value);
}

/// Entry `i` of `declared`, with the edge's facts in place of what that lacks.
Declaration declaration_of(const Edge& edge, std::span<const Declaration> declared, std::size_t i) {
  Declaration declaration = i < declared.size() ? declared[i] : Declaration{{.name = edge.name}};
  ValueInfo& info = declaration.info;
  if (info.type != ElementType::Undefined) return declaration;

  info = {.name = info.name, .type = edge.type, .containers = edge.containers};
  if (!edge.shape || !edge.containers.empty()) return declaration;
  info.shape.emplace();
  for (const Dim dim : *edge.shape) {
    info.shape->push_back(dim.is_number() ? Dimension{.size = dim.number()} : Dimension{});
  }
  return declaration;
}

/// Whether it could be a shape, a list of axes, scales or a bound. ONNX's shape inference fails on
/// those if they are external.
bool may_decide_a_shape(const Tensor& tensor) {
  return tensor.shape().size() <= 1 &&
         tensor.size() <= (tensor.type() == ElementType::Int64 ? 1024 : 8);
}

class GraphWriter {
 public:
  GraphWriter(Writing& writing, const Graph& graph, const Interface& interface,
              const Imports& imports)
      : writing_(writing), graph_(graph), interface_(interface), imports_(imports) {}

  /// The GraphProto. `captured` names the graph's last inputs.
  Rope write(std::span<const std::string> captured) &&;

 private:
  void add_inputs(std::span<const std::string> captured);
  void add_outputs();
  void add_values(const Node& node);
  void add_initializer(const Edge& edge, const Tensor& value);
  void add_identity(const std::string& input, const std::string& output);

  Rope encode_node(const Node& node, const Imports& imports);
  Rope encode_call(const Node& node);
  [[nodiscard]] Strings names_of(std::span<Edge* const> edges) const;

  Writing& writing_;
  const Graph& graph_;
  const Interface& interface_;
  const Imports& imports_;

  Rope message_;
  Names node_names_;
  std::unordered_map<const Edge*, std::string> names_{{nullptr, ""}};

  /// The inputs and outputs so far, from their edges and declared names to their names in the file.
  std::map<std::pair<const Edge*, std::string>, std::string> ports_;

  /// The outputs whose edges already have other names.
  std::vector<std::pair<const Edge*, std::string>> aliases_;
};

Rope GraphWriter::write(std::span<const std::string> captured) && {
  message_.string(GraphProto::kName, interface_.name.empty() ? "graph" : interface_.name);

  // In the order of their claims to their names. Those of bodies come last.
  add_inputs(captured);
  add_outputs();
  for (const Node& node : graph_.nodes()) add_values(node);

  for (const Node& node : graph_.nodes()) {
    const bool is_imported = imports_.at(node.domain) == node.opset;
    Rope encoded = is_imported ? encode_node(node, imports_) : encode_call(node);
    if (!node.name.empty()) encoded.string(NodeProto::kName, node_names_.claim(node.name));
    message_.message(GraphProto::kNode, std::move(encoded));
  }
  for (const auto& [edge, name] : aliases_) add_identity(names_.at(edge), name);
  return std::move(message_);
}

void GraphWriter::add_inputs(std::span<const std::string> captured) {
  const std::size_t own = graph_.inputs().size() - captured.size();
  for (std::size_t i = 0; i < captured.size(); ++i) names_[graph_.inputs()[own + i]] = captured[i];

  for (std::size_t i = 0; i < own; ++i) {
    const Edge* const edge = graph_.inputs()[i];
    const Declaration declaration = declaration_of(*edge, interface_.inputs, i);
    const std::string name = writing_.values.claim(declaration.info.name);
    names_[edge] = name;
    ports_[{edge, declaration.info.name}] = name;

    message_.message(GraphProto::kInput, encode_declaration(name, declaration));
    if (declaration.initializer) add_initializer(*edge, declaration.initializer);
  }
}

void GraphWriter::add_outputs() {
  for (std::size_t i = 0; i < graph_.outputs().size(); ++i) {
    const Edge* const edge = graph_.outputs()[i];
    const Declaration declaration = declaration_of(*edge, interface_.outputs, i);
    std::string& name = ports_[{edge, declaration.info.name}];
    if (name.empty()) {
      name = writing_.values.claim(declaration.info.name);
      if (!names_.try_emplace(edge, name).second) {
        aliases_.emplace_back(edge, name);
      } else if (edge->producer == nullptr) {
        add_initializer(*edge, edge->constant);
      }
    }
    message_.message(GraphProto::kOutput, encode_declaration(name, declaration));
  }
}

/// Names what a node reads and makes, and adds the weights and the hints among that.
void GraphWriter::add_values(const Node& node) {
  for (const Edge* edge : node.inputs) {
    if (names_.contains(edge)) continue;
    names_[edge] = writing_.values.claim(edge->name);
    add_initializer(*edge, edge->constant);
  }

  const auto& hints = writing_.document.hints;
  for (const Edge* edge : node.outputs) {
    if (names_.contains(edge)) continue;
    names_[edge] = writing_.values.claim(edge->name);
    if (const auto hint = hints.find(edge); hint != hints.end()) {
      message_.message(GraphProto::kValueInfo, encode_declaration(names_[edge], {hint->second}));
    }
  }
}

void GraphWriter::add_initializer(const Edge& edge, const Tensor& value) {
  if (!value) fail(ErrorCode::InvalidGraph, "Nothing in the graph defines '{}'.", edge.name);
  writing_.ir_version = std::max(writing_.ir_version, first_ir_for(value.type()));

  const std::string& name = names_.at(&edge);
  const bool is_plain = value.type() != ElementType::String && value.size() > 0;
  if (is_plain && writing_.document.sparse.contains(&edge)) {
    message_.message(GraphProto::kSparseInitializer, encode_sparse_tensor(name, value));
    return;
  }

  const auto& [location, least_bytes] = writing_.external;
  if (!is_plain || location.empty() || stored_size(value) < least_bytes ||
      may_decide_a_shape(value)) {
    message_.message(GraphProto::kInitializer, encode_tensor(name, value));
    return;
  }

  // A large weight starts a page, so that a reader can map it alone.
  const std::size_t alignment = stored_size(value) >= std::size_t{1} << 20U ? 4096 : 64;
  Rope& data = writing_.external_data;
  data.add_zeros(-data.size() % alignment);
  message_.message(GraphProto::kInitializer,
                   encode_external_tensor(name, value, location, data.size()));
  data.add_elements(value);
}

void GraphWriter::add_identity(const std::string& input, const std::string& output) {
  writing_.imports.try_emplace("", kFirstOpsetWithAnyIdentity);
  message_.message(GraphProto::kNode, Rope()
                                          .string(NodeProto::kInput, input)
                                          .string(NodeProto::kOutput, output)
                                          .string(NodeProto::kOpType, "Identity"));
}

Rope GraphWriter::encode_node(const Node& node, const Imports& imports) {
  Strings inputs = names_of(node.operands());
  if (node.is("Loop") && inputs.size() < 2) inputs.resize(2);  // its schema counts absent ones

  Rope message;
  for (const std::string& name : inputs) message.string(NodeProto::kInput, name);
  for (const std::string& name : names_of(node.outputs)) message.string(NodeProto::kOutput, name);
  message.string(NodeProto::kOpType, node.op_type);
  add_text(message, NodeProto::kDomain, node.domain);

  const auto& interfaces = writing_.document.bodies;
  for (const auto& [name, value] : node.attributes.entries()) {
    Rope graph;
    if (const Body* body = std::get_if<Body>(&value)) {
      const auto found = interfaces.find(*body);
      const Interface interface = found != interfaces.end() ? found->second : Interface{name};
      graph = GraphWriter(writing_, **body, interface, imports).write(names_of(node.captured()));
    }
    message.message(NodeProto::kAttribute, encode_attribute(name, value, std::move(graph)));
  }
  return message;
}

/// Adds a function that is just this node at its own opset, and returns the call of that.
Rope GraphWriter::encode_call(const Node& node) {
  writing_.ir_version = std::max(writing_.ir_version, kFirstIrWithFunctions);
  writing_.imports.try_emplace(std::string(kFunctionDomain), 1);
  Imports imports = imports_;
  imports[node.domain] = node.opset;

  Rope function;
  Rope call;
  function.message(FunctionProto::kNode, encode_node(node, imports));
  add_imports(function, FunctionProto::kOpsetImport, imports);

  const auto pass = [&](std::span<Edge* const> edges, std::uint32_t formal, std::uint32_t actual) {
    std::set<std::string> passed{""};
    for (const std::string& name : names_of(edges)) {
      if (!passed.insert(name).second) continue;
      function.string(formal, name);
      call.string(actual, name);
    }
  };
  pass(node.inputs, FunctionProto::kInput, NodeProto::kInput);
  pass(node.outputs, FunctionProto::kOutput, NodeProto::kOutput);

  const std::string name = text("{}_{}", node.op_type, writing_.functions.size());
  function.string(FunctionProto::kName, name).string(FunctionProto::kDomain, kFunctionDomain);
  call.string(NodeProto::kOpType, name).string(NodeProto::kDomain, kFunctionDomain);
  writing_.functions.push_back(std::move(function));
  return call;
}

Strings GraphWriter::names_of(std::span<Edge* const> edges) const {
  Strings names;
  for (const Edge* edge : edges) names.push_back(names_.at(edge));
  return names;
}

}  // namespace

OnnxFiles encode_onnx(const Document& document, const ExternalData& external) {
  Writing writing{document, external};
  for_each_nested_node(document.graph, [&](const Node& node) {
    writing.imports.try_emplace(node.domain, node.opset);
  });

  const ModelMetadata& metadata = document.metadata;
  Rope graph = GraphWriter(writing, document.graph, document.interface, writing.imports).write({});
  add_text(graph, GraphProto::kDocString, metadata.graph_description);

  Rope model;
  model.integer(ModelProto::kIrVersion, writing.ir_version);
  add_text(model, ModelProto::kProducerName, metadata.producer_name);
  add_text(model, ModelProto::kProducerVersion, document.producer_version);
  add_text(model, ModelProto::kDomain, metadata.domain);
  if (metadata.version) model.integer(ModelProto::kModelVersion, *metadata.version);
  add_text(model, ModelProto::kDocString, metadata.description);
  model.message(ModelProto::kGraph, std::move(graph));
  add_imports(model, ModelProto::kOpsetImport, writing.imports);
  for (const auto& [key, value] : metadata.custom) {
    model.message(ModelProto::kMetadataProps, encode_entry(key, value));
  }
  for (Rope& function : writing.functions) {
    model.message(ModelProto::kFunctions, std::move(function));
  }
  return {std::move(model), std::move(writing.external_data)};
}

}  // namespace redshank::formats
