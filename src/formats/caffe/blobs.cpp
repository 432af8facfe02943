#include "formats/caffe/blobs.h"

#include <bit>

#include "formats/foreign/parsing.h"
#include "formats/plain_tensor.h"
#include "formats/protobuf.h"

namespace redshank::formats::caffe {
namespace {

using protozero::pbf_wire_type;

/// The numbers of the fields in one generation of the layer's message.
struct Generation {
  std::uint32_t name;
  std::uint32_t blobs;
};

constexpr Generation kCurrent{1, 7};
constexpr Generation kFirst{4, 6};
constexpr Generation kOriginal{1, 50};

// NetParameter, and the field of a first-generation layer that wraps an original one.
constexpr std::uint32_t kCurrentLayers = 100;
constexpr std::uint32_t kFirstLayers = 2;
constexpr std::uint32_t kWrappedLayer = 1;

// BlobProto, whose fields 1 to 4 are the sizes of an old blob, and BlobShape.
constexpr TypedField kData{5, pbf_wire_type::fixed32};
constexpr TypedField kDoubleData{8, pbf_wire_type::fixed64};
constexpr std::uint32_t kShape = 7;
constexpr TypedField kDim{1, pbf_wire_type::varint};

Integers shape_of(std::string_view blob) {
  Integers shape;
  for (const std::uint32_t field : {1, 2, 3, 4}) shape.push_back(find_integer(blob, field));
  if (shape != Integers(4, 0)) return shape;

  shape.clear();
  for_each_element(find_bytes(blob, kShape), kDim,
                   [&](std::uint64_t size) { shape.push_back(static_cast<Index>(size)); });
  return shape;
}

Tensor copy_of(std::string_view layer, const Integers& shape, const Floats& values) {
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()),
                               values.size() * sizeof(float));
  return plain_tensor(layer, ElementType::Float32, shape, {{}, bytes}, Ownership::Copy);
}

Tensor read_blob(std::string_view layer, std::string_view blob, const File& file) {
  if (const std::optional<std::string_view> run = sole_packed_run(blob, kData))
    return plain_tensor(layer, ElementType::Float32, shape_of(blob), {file.contents.storage, *run});

  Floats values;
  for_each_element(blob, kData, [&](std::uint64_t bits) {
    values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  });
  for_each_element(blob, kDoubleData, [&](std::uint64_t bits) {
    values.push_back(static_cast<float>(std::bit_cast<double>(bits)));
  });
  return copy_of(layer, shape_of(blob), values);
}

}  // namespace

const Blobs& BlobFile::of(const std::string& layer, std::size_t namesakes_before) {
  if (name_.empty()) {
    const File file = open_();
    parsing_weights(file, "a Caffe model", [&] { read(file); });
    name_ = file.name;
  }

  std::vector<Blobs>& namesakes = layers_[layer];
  if (namesakes.empty()) namesakes.emplace_back();
  return namesakes[std::min(namesakes_before, namesakes.size() - 1)];
}

void BlobFile::read(const File& file) {
  const auto add = [&](std::string_view layer, Generation generation) {
    const std::string name(find_bytes(layer, generation.name));
    Blobs& blobs = layers_[name].emplace_back();
    for (const std::string_view blob : find_all(layer, generation.blobs))
      blobs.push_back(read_blob(name, blob, file));
  };

  for (const std::string_view layer : find_all(file.contents.bytes, kCurrentLayers))
    add(layer, kCurrent);
  for (const std::string_view layer : find_all(file.contents.bytes, kFirstLayers)) {
    const std::string_view wrapped = find_bytes(layer, kWrappedLayer);
    wrapped.empty() ? add(layer, kFirst) : add(wrapped, kOriginal);
  }
}

Tensor read_blob(const Field& blob) {
  Integers shape = blob.message("shape").integers("dim");
  if (blob.has("num"))
    shape = {blob.integer("num"), blob.integer("channels"), blob.integer("height"),
             blob.integer("width")};
  return copy_of("", shape, blob.reals("data"));
}

}  // namespace redshank::formats::caffe
