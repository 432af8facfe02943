#include "ort/signature.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "ort/api.h"
#include "ort/elements.h"
#include "session/tooling.h"

namespace redshank::ort {
namespace {

/// The members of an OrtCustomOp that describe its inputs, or its outputs.
struct Side {
  std::string_view what;
  decltype(&OrtCustomOp::GetInputTypeCount) count;
  decltype(&OrtCustomOp::GetInputType) type;
  decltype(&OrtCustomOp::GetInputCharacteristic) characteristic;
  decltype(&OrtCustomOp::GetVariadicInputMinArity) least_variadic;
  decltype(&OrtCustomOp::GetVariadicInputHomogeneity) homogeneity;
};

constexpr Side kInputs{"input",
                       &OrtCustomOp::GetInputTypeCount,
                       &OrtCustomOp::GetInputType,
                       &OrtCustomOp::GetInputCharacteristic,
                       &OrtCustomOp::GetVariadicInputMinArity,
                       &OrtCustomOp::GetVariadicInputHomogeneity};
constexpr Side kOutputs{"output",
                        &OrtCustomOp::GetOutputTypeCount,
                        &OrtCustomOp::GetOutputType,
                        &OrtCustomOp::GetOutputCharacteristic,
                        &OrtCustomOp::GetVariadicOutputMinArity,
                        &OrtCustomOp::GetVariadicOutputHomogeneity};

/// What a member that `version` brought in says, or `otherwise` if the operator lacks it.
template <typename Member, typename Result, typename... Arguments>
Result ask(const OrtCustomOp& op, std::uint32_t version, Member member, Result otherwise,
           Arguments... arguments) {
  const auto function = member_since(op, version, member);
  return function != nullptr ? function(&op, arguments...) : otherwise;
}

Parameters read_parameters(const OrtCustomOp& op, const Side& side) {
  Parameters parameters;
  const std::size_t count = ask(op, 1, side.count, std::size_t{0});
  for (std::size_t i = 0; i < count; ++i) {
    const auto number = ask(op, 1, side.type, ONNXTensorElementDataType{}, i);
    const auto kind = ask(op, kOptionalSince, side.characteristic, INPUT_OUTPUT_REQUIRED, i);
    parameters.list.push_back({number != 0 ? to_element_type(number) : ElementType::Undefined,
                               kind == INPUT_OUTPUT_OPTIONAL});

    if (kind == INPUT_OUTPUT_VARIADIC && op.version >= kVariadicSince) {
      if (i + 1 != count)
        fail(ErrorCode::Fail, "Only an operator's last {} may be variadic.", side.what);
      parameters.is_variadic = true;
      parameters.is_homogeneous = ask(op, kVariadicSince, side.homogeneity, 1) != 0;
      parameters.least = i + std::max(ask(op, kVariadicSince, side.least_variadic, 1), 0);
    } else if (kind != INPUT_OUTPUT_OPTIONAL) {
      parameters.least = i + 1;
    }
  }
  return parameters;
}

bool is_present(const ValueInfo& info) { return !info.name.empty(); }

}  // namespace

const Parameters::Parameter& Parameters::at(std::size_t i) const {
  return list[std::min(i, list.size() - 1)];
}

bool Parameters::is_mixed(std::size_t i) const { return !is_homogeneous && i + 1 >= list.size(); }

std::optional<std::string> Parameters::find_miscount(std::string_view what,
                                                     std::span<const ValueInfo> given) const {
  if (given.size() < least)
    return text("It has {} {}s, but its operator takes at least {}.", given.size(), what, least);
  if (given.size() > list.size() && !is_variadic) {
    return text("It has {} {}s, but its operator takes at most {}.", given.size(), what,
                list.size());
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!is_present(given[i]) && !at(i).is_optional)
      return text("Its operator cannot do without {} {}.", what, i);
  }
  return std::nullopt;
}

Signature::Signature(const OrtCustomOp& definition) : op(&definition) {
  if (op->version < 1 || op->version > kApiVersion) {
    fail(ErrorCode::Fail, "Its operator is for version {} of the API, but only 1 to {} are served.",
         op->version, kApiVersion);
  }
  inputs = read_parameters(*op, kInputs);
  outputs = read_parameters(*op, kOutputs);
  first_opset = ask(*op, kRulesSince, &OrtCustomOp::GetStartVersion, first_opset);
  last_opset = ask(*op, kRulesSince, &OrtCustomOp::GetEndVersion, last_opset);
}

std::optional<std::string> Signature::find_misfit(const NodeInfo& node) const {
  if (node.opset < first_opset) {
    return text("Its operator needs version {} of its domain, but the model imports {}.",
                first_opset, node.opset);
  }
  if (auto miscount = inputs.find_miscount("input", node.inputs)) return miscount;
  if (auto miscount = outputs.find_miscount("output", node.outputs)) return miscount;

  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueInfo& input = node.inputs[i];
    if (!is_present(input)) continue;

    ElementType wanted = inputs.at(i).type;
    if (wanted == ElementType::Undefined)
      wanted = node.inputs[inputs.is_mixed(i) ? i : std::min(i, inputs.list.size() - 1)].type;
    if (input.type != wanted || !input.containers.empty()) {
      return text("Input {} is {}, but its operator takes {}.", i, tooling::type_name(input),
                  tooling::type_name({.name = "", .type = wanted}));
    }
  }
  return std::nullopt;
}

ElementType Signature::output_type(const NodeInfo& node, std::size_t i) const {
  ElementType type = outputs.at(i).type;
  if (type != ElementType::Undefined || outputs.is_mixed(i)) return type;

  // As in ONNX Runtime, it follows the last input that may have any type.
  for (std::size_t k = 0; k < node.inputs.size(); ++k) {
    if (is_present(node.inputs[k]) && inputs.at(k).type == ElementType::Undefined)
      type = inputs.is_mixed(k) ? ElementType::Undefined : node.inputs[k].type;
  }
  return type;
}

Signature choose(std::span<const OrtCustomOp* const> definitions, const NodeInfo& node) {
  // A definition stays in force after its last version, until another takes its place.
  const auto rank = [&](const Signature& signature) {
    return std::pair(node.opset <= signature.last_opset, signature.first_opset);
  };

  std::optional<Signature> best;
  std::vector<std::string> misfits;
  for (const OrtCustomOp* definition : definitions) {
    Signature signature(*definition);
    if (std::optional<std::string> misfit = signature.find_misfit(node)) {
      misfits.push_back(std::move(*misfit));
    } else if (!best || rank(signature) > rank(*best)) {
      best = std::move(signature);
    }
  }

  if (best) return std::move(*best);
  if (misfits.size() == 1) fail(ErrorCode::InvalidGraph, "{}", misfits.front());
  fail(ErrorCode::InvalidGraph, "None of its operator's {} definitions fits. For the first: {}",
       misfits.size(), misfits.front());
}

}  // namespace redshank::ort
