// The messages of a GraphDef. Malformed bytes throw protozero::exception.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/source.h"
#include "graph/attributes.h"

namespace redshank::formats::tensorflow {

/// An attribute that has its default may be left out of a file. Errors read on from the node's
/// name.
class NodeDef {
 public:
  explicit NodeDef(std::string_view bytes);

  std::string_view name;
  std::string_view op;
  std::vector<std::string_view> inputs;

  [[nodiscard]] Index integer(std::string_view attribute, Index fallback = 0) const;
  [[nodiscard]] float real(std::string_view attribute, float fallback) const;
  [[nodiscard]] bool flag(std::string_view attribute, bool fallback = false) const;
  [[nodiscard]] std::string_view word(std::string_view attribute,
                                      std::string_view fallback = {}) const;
  [[nodiscard]] Integers integers(std::string_view attribute) const;
  [[nodiscard]] ElementType type(std::string_view attribute,
                                 ElementType fallback = ElementType::Undefined) const;

  /// Nothing if the rank is unknown. An unknown size is negative.
  [[nodiscard]] std::optional<Integers> shape(std::string_view attribute) const;

  struct StoredTensor {
    Integers shape;
    Tensor elements;  // of that shape, or else a scalar that fills it
  };
  [[nodiscard]] StoredTensor tensor(std::string_view attribute, const Ref<Storage>& storage) const;

 private:
  /// The AttrValue, or nothing.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view attribute) const;

  std::map<std::string_view, std::string_view> attributes_;
};

struct GraphDef {
  explicit GraphDef(std::string_view bytes);

  std::vector<NodeDef> nodes;
  Index producer_version;
};

}  // namespace redshank::formats::tensorflow
