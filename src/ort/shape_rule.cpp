// Running an operator's InferOutputShapeFn, and the functions that it calls.
//
// ONNX Runtime takes a rule's shapes as hints, and rules are written accordingly: they read an
// unknown rank as zero, and do arithmetic on the -1 of an unknown size. The engine holds each run
// to the shapes that it is given, so it gets only what does not rest on such a reading.

#include "ort/shape_rule.h"

#include <algorithm>

#include "ort/elements.h"
#include "ort/served.h"
#include "ort/status.h"
#include "ort/type_info.h"
#include "ort/value.h"

namespace redshank::ort {

struct OrtOpAttr {
  const std::string* name;
  const AttributeValue* value;
  bool ends_in_null;  // of one string, as it is read
};

struct OrtShapeInferContext {
  std::vector<OrtOpAttr> attributes;

  // The ABI passes the context as const, yet gives out the first and writes to the second.
  mutable std::vector<OrtTensorTypeAndShapeInfo> inputs;
  mutable std::vector<OrtTensorTypeAndShapeInfo> outputs;
};

namespace {

/// The version of the API from which ReadOpAttr gives a string without a null character.
constexpr std::uint32_t kBareStringsSince = 23;

/// A size that no model is likely to have. A result that it changes depends on the size.
constexpr std::int64_t kProbe = 100'003;

/// What the rule says when each unknown size is `stand_in`. One that fails says nothing.
std::vector<OrtTensorTypeAndShapeInfo> apply_rule(const OrtCustomOp& op, const NodeInfo& node,
                                                  std::int64_t stand_in) {
  OrtShapeInferContext context;
  for (const auto& [name, value] : node.attributes)
    context.attributes.push_back({&name, &value, op.version < kBareStringsSince});
  for (const ValueInfo& input : node.inputs) {
    context.inputs.push_back(OrtTypeInfo(input, "").tensor);
    std::ranges::replace(context.inputs.back().sizes, -1, stand_in);
  }
  context.outputs.resize(node.outputs.size());

  try {
    call_client([&] { return op.InferOutputShapeFn(&op, &context); });
  } catch (const Error&) {
    // It may have wanted sizes that the model declares and the engine has not proved.
    return std::vector<OrtTensorTypeAndShapeInfo>(node.outputs.size());
  }
  return std::move(context.outputs);
}

/// The shape on which two results agree, if they have one rank.
std::optional<std::vector<Dimension>> common_shape(const OrtTensorTypeAndShapeInfo& a,
                                                   const OrtTensorTypeAndShapeInfo& b) {
  if (!a.has_shape || !b.has_shape || a.sizes.size() != b.sizes.size()) return std::nullopt;
  std::vector<Dimension> shape(a.sizes.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_named = !a.names.empty() && !a.names[axis].empty();
    if (a.sizes[axis] >= 0 && a.sizes[axis] == b.sizes[axis] && !is_named)
      shape[axis].size = a.sizes[axis];
  }
  return shape;
}

void consult_rule(const OrtCustomOp& op, NodeInfo& node) {
  const std::vector as_known = apply_rule(op, node, -1);
  const std::vector probed = apply_rule(op, node, kProbe);
  const bool has_ranks = std::ranges::all_of(
      node.inputs, [](const ValueInfo& input) { return input.name.empty() || input.shape; });

  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    ValueInfo& output = node.outputs[i];
    if (output.type == ElementType::Undefined && as_known[i].type != 0)
      output.type = to_element_type(as_known[i].type);
    if (has_ranks) output.shape = common_shape(as_known[i], probed[i]);
  }
}

/// An attribute as ReadOpAttr gives it.
struct Encoder {
  template <typename T>
  std::string operator()(const std::vector<T>& items) const {
    std::string bytes;
    for (const T& item : items) bytes += Encoder{true}(item);
    return bytes;
  }

  template <typename Number>
  std::string operator()(const Number& number) const {
    return {reinterpret_cast<const char*>(&number), sizeof number};
  }

  std::string operator()(const std::string& string) const {
    return ends_in_null ? string + '\0' : string;
  }

  std::string operator()(const Tensor& /*tensor*/) const {
    fail(ErrorCode::InvalidArgument, "Use OpAttr_GetTensorAttributeAsOrtValue to read a tensor.");
  }

  bool ends_in_null;
};

}  // namespace

void infer_outputs(const Signature& signature, NodeInfo& node) {
  for (std::size_t i = 0; i < node.outputs.size(); ++i)
    node.outputs[i] = {.name = node.outputs[i].name, .type = signature.output_type(node, i)};
  if (member_since(*signature.op, kRulesSince, &OrtCustomOp::InferOutputShapeFn) != nullptr)
    consult_rule(*signature.op, node);
}

void ShapeInferContext_GetInputCount(const OrtShapeInferContext& context, std::size_t& out) {
  out = context.inputs.size();
}

/// The context owns the result.
void ShapeInferContext_GetInputTypeShape(const OrtShapeInferContext& context, std::size_t index,
                                         OrtTensorTypeAndShapeInfo*& out) {
  out = &item_at("input", context.inputs, index);
}

void ShapeInferContext_SetOutputTypeShape(const OrtShapeInferContext& context, std::size_t index,
                                          const OrtTensorTypeAndShapeInfo& info) {
  item_at("output", context.outputs, index) = info;
}

void ShapeInferContext_GetAttribute(const OrtShapeInferContext& context, std::string_view name,
                                    const OrtOpAttr*& out) {
  const auto found = std::ranges::find_if(
      context.attributes, [&](const OrtOpAttr& attribute) { return *attribute.name == name; });
  if (found == context.attributes.end())
    fail(ErrorCode::InvalidArgument, "The node has no attribute '{}'.", name);
  out = &*found;
}

void OpAttr_GetName(const OrtOpAttr& attribute, const char*& out) { out = attribute.name->c_str(); }

void OpAttr_GetType(const OrtOpAttr& attribute, OrtOpAttrType& out) {
  constexpr OrtOpAttrType kTypes[std::variant_size_v<AttributeValue>] = {
      ORT_OP_ATTR_INT,  ORT_OP_ATTR_FLOAT,  ORT_OP_ATTR_STRING, ORT_OP_ATTR_TENSOR,
      ORT_OP_ATTR_INTS, ORT_OP_ATTR_FLOATS, ORT_OP_ATTR_STRINGS};
  out = kTypes[attribute.value->index()];
}

void OpAttr_GetTensorAttributeAsOrtValue(const OrtOpAttr& attribute, OrtValue*& out) {
  const Tensor* const tensor = std::get_if<Tensor>(attribute.value);
  if (tensor == nullptr)
    fail(ErrorCode::InvalidArgument, "The attribute '{}' is not a tensor.", *attribute.name);
  out = new OrtValue{copy_for_client(*tensor)};
}

/// A client learns the size that it needs from a call that fails.
void ReadOpAttr(const OrtOpAttr& attribute, OrtOpAttrType wanted, void* buffer, std::size_t room,
                std::size_t& size) {
  size = 0;
  OrtOpAttrType type{};
  OpAttr_GetType(attribute, type);
  if (type != wanted)
    fail(ErrorCode::InvalidArgument, "The attribute '{}' has another type.", *attribute.name);

  const std::string bytes = std::visit(Encoder{attribute.ends_in_null}, *attribute.value);
  size = bytes.size();
  if (room < size) {
    fail(ErrorCode::InvalidArgument, "The attribute '{}' needs {} bytes, but the buffer has {}.",
         *attribute.name, size, room);
  }
  std::ranges::copy(bytes, array_of("bytes", static_cast<char*>(buffer), size).begin());
}

}  // namespace redshank::ort
