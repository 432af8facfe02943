// What the rule for a type of operation is given.
//
// Every term has TensorFlow's layout. ONNX wants an image's channels first, so a convolution stands
// between two transpositions. The operations that suit any layout work before the second of those,
// which so meets the next convolution's first, and both disappear.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "formats/foreign/idioms.h"
#include "formats/foreign/network.h"
#include "formats/tensorflow/graph_def.h"

namespace redshank::formats::tensorflow {

struct Operation {
  Translation& translation;
  const NodeDef& node;
  const Terms& inputs;

  /// The operation that gives input i.
  std::function<Operation(std::size_t i)> producer;

  [[nodiscard]] Term input(std::size_t i) const { return input_at(inputs, i); }
};

struct OperationType {
  std::string_view types;
  Terms (*rule)(const Operation& operation);
};

// Each family is in the file of its name.
std::span<const OperationType> array_operations();
std::span<const OperationType> image_operations();
std::span<const OperationType> math_operations();

/// The layout that some operands are best worked on in: the one that the first was transposed from.
class Arrangement {
 public:
  explicit Arrangement(const Terms& operands);

  /// An operand in that layout. It may have fewer axes, and broadcast.
  [[nodiscard]] Term operand(Term x) const;
  [[nodiscard]] Terms operands(Terms all) const;

  /// Where that layout has some of TensorFlow's axes.
  [[nodiscard]] Index axis(Index any) const;
  [[nodiscard]] Integers axes(Integers any) const;

  /// A list that has an entry for each axis, in that layout's order.
  [[nodiscard]] Term per_axis(Term list) const;

  /// A result of the same rank, in TensorFlow's layout.
  [[nodiscard]] Term result(Term y) const { return order_.empty() ? y : y.transpose(order_); }

 private:
  Integers order_;  // empty if the layout is TensorFlow's
};

/// Pads by a matrix with a row of before and after for each axis.
Term pad(Term x, Term paddings, const std::string& mode = "constant", Term value = {});

}  // namespace redshank::formats::tensorflow
