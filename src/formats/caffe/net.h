// A .prototxt, as layers that are linked to each other.
#pragma once

#include <vector>

#include "formats/caffe/layer.h"

namespace redshank::formats::caffe {

struct Net {
  /// What a rule needs besides its vertex. An input has one top, a shape, and no type.
  struct Entry {
    const Field* message;
    const LayerType* type;
    Strings tops;
    std::size_t namesakes_before = 0;
    Integers shape{};
  };

  Network network;
  std::vector<Entry> entries;

  /// The layers' names, and then the blobs'. A blob that is changed in place is there again.
  std::vector<NamedPort> names;
};

/// It refers to `root`. Errors read on from the name of the file.
Net link_layers(const Field& root);

/// A layer's settings. Throws if they or the layer have a field that its type does not know.
const Field& settings_of(const Net::Entry& entry);

}  // namespace redshank::formats::caffe
