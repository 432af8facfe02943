// The weights in a .caffemodel.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "formats/caffe/text_format.h"
#include "formats/companion.h"
#include "redshank/value.h"

namespace redshank::formats::caffe {

using Blobs = std::vector<Tensor>;

/// It opens the file when a layer first asks for weights.
class BlobFile {
 public:
  explicit BlobFile(std::function<File()> open) : open_(std::move(open)) {}

  /// Those of the layer of this name, or of a later one if several share it. They may be none.
  const Blobs& of(const std::string& layer, std::size_t namesakes_before);

  /// Once it is open.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void read(const File& file);

  std::function<File()> open_;
  std::string name_;
  std::map<std::string, std::vector<Blobs>, std::less<>> layers_;
};

/// A blob that is written out in the network's own text.
Tensor read_blob(const Field& blob);

}  // namespace redshank::formats::caffe
