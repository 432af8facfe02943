// Another framework's model, on its way to being an ONNX one.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/crew.h"
#include "formats/amendments.h"
#include "formats/document.h"
#include "formats/foreign/term.h"

namespace redshank::ops {
class Instance;
}

namespace redshank::formats {

/// Nodes are of one opset, which ONNX Runtime has run since its version 1.14. Each goes through its
/// operator's shape rule as it is added, so a reader can ask for ranks and sizes, and a mistake is
/// blamed on the layer that made it. What no output needs is dropped at the end.
class Translation {
 public:
  /// Nodes of constants are evaluated, if none of their tensors has more elements than this.
  static constexpr Index kMostFolded = 4096;

  explicit Translation(const Amendments& amendments) : amendments_(amendments) {}
  Translation(const Translation&) = delete;
  Translation& operator=(const Translation&) = delete;

  /// What is added from now on is named after this layer.
  void enter(std::string layer) { layer_ = std::move(layer); }

  /// Free sizes are given names, by which the caller may have fixed them. An image has its channels
  /// on `channel_axis`.
  Term input(ValueInfo declaration, Index channel_axis);

  Term constant(Tensor value);
  Term floats(const Floats& values);

  /// A constant that the model's files hold.
  Term weight(std::string name, Tensor value);

  /// Adds a standard operator, and gives its outputs.
  Terms add(std::string op_type, const Terms& inputs, Attributes attributes,
            std::size_t outputs = 1);

  /// Adds each transposition of a value only once.
  Term transposed(Term value, const Integers& order);

  /// Notes the rank of a value whose rank is not known, but follows from how it is made or used.
  Term with_rank(Term value, Index rank);

  /// Renames a value, if the current layer computed it.
  void name(Term value, std::string name) const;

  void output(std::string name, Term value) { outputs_.emplace_back(std::move(name), value); }

  /// The inputs so far, with their axes' names.
  [[nodiscard]] const std::vector<Declaration>& inputs() const { return inputs_; }

  [[nodiscard]] Document finish(std::string graph_name) const;

 private:
  bool fold(const Node& node, const ops::Instance& instance);
  [[nodiscard]] ValueInfo describe(const std::string& name, const Edge& output) const;

  const Amendments& amendments_;
  Crew crew_;
  std::string layer_;

  Graph graph_;  // whose edges have their facts, unlike a document's
  std::vector<Declaration> inputs_;
  std::vector<std::pair<std::string, Term>> outputs_;
  std::vector<std::pair<std::string, Tensor>> weights_;
  std::map<std::pair<const Edge*, Integers>, Term> transposed_;
};

}  // namespace redshank::formats
