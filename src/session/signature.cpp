// Each message opens with ONNX Runtime's phrase for the mistake, which programs and people search
// for.
#include "session/signature.h"

#include <algorithm>

#include "base/error.h"
#include "base/rank.h"
#include "base/spelling.h"
#include "graph/misfit.h"
#include "redshank/sparse_tensor.h"
#include "value/tensor.h"

namespace redshank {
namespace {

/// A declared shape as messages show it: "(batch,?,32)".
std::string describe(std::span<const Dimension> shape) {
  std::string list;
  for (const Dimension& dimension : shape) {
    if (!list.empty()) list += ',';
    if (dimension.size) {
      list += std::to_string(*dimension.size);
    } else {
      list += dimension.name.empty() ? "?" : dimension.name;
    }
  }
  return text("({})", list);
}

/// Whether the shape would fit with a 1 before it.
bool lacks_batch(std::span<const Index> shape, std::span<const Dimension> wanted) {
  const auto fits = [](Index extent, const Dimension& dimension) {
    return dimension.size.value_or(extent) == extent;
  };
  return fits(1, wanted[0]) && std::ranges::equal(shape, wanted.subspan(1), fits);
}

void check_shape(const ValueInfo& declared, std::span<const Index> shape) {
  if (shape.size() > kHighestRank) {
    fail(ErrorCode::InvalidArgument, "Invalid rank for input: {} Got: {}, but the limit is {}.",
         declared.name, shape.size(), kHighestRank);
  }

  // As in ONNX Runtime, a declared scalar may have any shape.
  if (!declared.shape || declared.shape->empty()) return;
  const std::span<const Dimension> wanted = *declared.shape;
  if (shape.size() != wanted.size()) {
    fail(
        ErrorCode::InvalidArgument,
        "Invalid rank for input: {} Got: {} Expected: {}. Its shape is {} but must be {}.{}",
        declared.name, shape.size(), wanted.size(), to_string(shape), describe(wanted),
        lacks_batch(shape, wanted) ? " Add an axis in front, for a batch of one." : " Reshape it.");
  }

  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (wanted[axis].size.value_or(shape[axis]) != shape[axis]) {
      fail(ErrorCode::InvalidArgument,
           "Got invalid dimensions for input: {}. Its shape is {} but must be {}: see axis {}.",
           declared.name, to_string(shape), describe(wanted), axis);
    }
  }
}

bool is_optional(const ValueInfo& declared) {
  return !declared.containers.empty() &&
         declared.containers.front().kind == Container::Kind::Optional;
}

void check_input(const ValueInfo& declared, const Value& value) {
  if (!declared.containers.empty()) {
    if (const auto misfit = find_misfit(value, {declared.type, declared.containers})) {
      fail(ErrorCode::InvalidArgument, "Unexpected input data type. Input '{}' {}.", declared.name,
           *misfit);
    }
    // As in ONNX Runtime, the tensors in a sequence may have any shape.
    if (value.is_tensor()) check_shape(declared, value.tensor().shape());
    if (value.is_sparse_tensor()) check_shape(declared, value.sparse_tensor().shape());
    return;
  }

  if (!value.is_tensor()) {
    fail(ErrorCode::InvalidArgument, "Input '{}' must be a tensor.", declared.name);
  }
  const Tensor tensor = value.tensor();
  if (tensor.type() != declared.type) {
    fail(ErrorCode::InvalidArgument,
         "Unexpected input data type. Input '{}' is {} but must be {}. Convert it first.",
         declared.name, to_string(tensor.type()), to_string(declared.type));
  }
  check_shape(declared, tensor.shape());
}

/// Whether two elements are sure to share an address, as those of a broadcast array do.
bool repeats_elements(const Tensor& tensor) {
  return footprint(tensor).size() / size_of(tensor.type()) <
             static_cast<std::size_t>(tensor.size()) ||
         (tensor.size() > 0 &&
          !std::ranges::equal(
              tensor.shape(), tensor.strides(),
              [](Index extent, Index stride) { return extent == 1 || stride != 0; }));
}

}  // namespace

Ports::Ports(std::string_view role, std::vector<ValueInfo> infos)
    : role_(role), infos_(std::move(infos)) {
  for (const ValueInfo& info : infos_) {
    positions_.emplace(info.name, names_.size());
    names_.push_back(info.name);
  }
}

std::size_t Ports::find(std::string_view name) const {
  const auto found = positions_.find(name);
  if (found == positions_.end()) fail_to_find(name);
  return found->second;
}

void Ports::fail_to_find(std::string_view name) const {
  const std::string* const guess = nearest(name, names_);
  fail(ErrorCode::InvalidArgument, "Invalid {} name: {}. {}", role_, name,
       guess != nullptr ? text("Did you mean '{}'?", *guess)
                        : text("The model's {}s are {}.", role_, quoted_list(names_)));
}

std::vector<Value> arrange_inputs(const Ports& inputs, std::span<const NamedValue> given,
                                  std::span<const Value> defaults) {
  std::vector<Value> values(inputs.infos().size());
  for (const auto& [name, value, on_device] : given) {
    const std::size_t position = inputs.find(name);
    if (values[position]) fail(ErrorCode::InvalidArgument, "Input '{}' is given twice.", name);
    check_input(inputs.infos()[position], value);
    values[position] = value;
  }

  for (std::size_t i = 0; i < defaults.size(); ++i) {
    Value& value = values[values.size() - defaults.size() + i];
    if (!value) value = defaults[i];
  }

  std::vector<std::string> missing;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!values[i] && !is_optional(inputs.infos()[i])) missing.push_back(inputs.names()[i]);
  }
  if (!missing.empty()) {
    fail(ErrorCode::InvalidArgument, "Missing Input: no value is given for {}.",
         quoted_list(missing));
  }
  return values;
}

std::vector<Value> arrange_outputs(const Ports& outputs, std::span<const NamedValue> given) {
  std::vector<Value> tensors(outputs.infos().size());
  for (const auto& [name, value, on_device] : given) {
    Value& supplied = tensors[outputs.find(name)];
    if (!value) continue;
    if (supplied) fail(ErrorCode::InvalidArgument, "Output '{}' is supplied twice.", name);
    if (!value.is_tensor()) fail(ErrorCode::InvalidArgument, "Output '{}' must be a tensor.", name);

    supplied = value;
    const Tensor tensor = value.tensor();
    if (repeats_elements(tensor)) {
      fail(ErrorCode::InvalidArgument,
           "Output '{}' cannot be written: with the strides {}, its elements overlap.", name,
           to_string(tensor.strides()));
    }
  }
  return tensors;
}

}  // namespace redshank
