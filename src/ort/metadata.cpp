#include <limits>
#include <vector>

#include "ort/served.h"
#include "ort/session.h"

namespace redshank::ort {

struct OrtModelMetadata : ModelMetadata {};

void SessionGetModelMetadata(const OrtSession& session, OrtModelMetadata*& out) {
  out = new OrtModelMetadata{session.model->engine.metadata()};
}

void ReleaseModelMetadata(OrtModelMetadata* metadata) { delete metadata; }

void ModelMetadataGetProducerName(const OrtModelMetadata& metadata, OrtAllocator& allocator,
                                  char*& out) {
  out = copy_string(allocator, metadata.producer_name).release();
}

void ModelMetadataGetGraphName(const OrtModelMetadata& metadata, OrtAllocator& allocator,
                               char*& out) {
  out = copy_string(allocator, metadata.graph_name).release();
}

void ModelMetadataGetDomain(const OrtModelMetadata& metadata, OrtAllocator& allocator, char*& out) {
  out = copy_string(allocator, metadata.domain).release();
}

void ModelMetadataGetDescription(const OrtModelMetadata& metadata, OrtAllocator& allocator,
                                 char*& out) {
  out = copy_string(allocator, metadata.description).release();
}

void ModelMetadataGetGraphDescription(const OrtModelMetadata& metadata, OrtAllocator& allocator,
                                      char*& out) {
  out = copy_string(allocator, metadata.graph_description).release();
}

void ModelMetadataGetVersion(const OrtModelMetadata& metadata, std::int64_t& out) {
  out = metadata.version.value_or(std::numeric_limits<std::int64_t>::max());
}

/// The value is null if there is no such key.
void ModelMetadataLookupCustomMetadataMap(const OrtModelMetadata& metadata, OrtAllocator& allocator,
                                          std::string_view key, char*& out) {
  const auto found = metadata.custom.find(key);
  out = found != metadata.custom.end() ? copy_string(allocator, found->second).release() : nullptr;
}

void ModelMetadataGetCustomMetadataMapKeys(const OrtModelMetadata& metadata,
                                           OrtAllocator& allocator, char**& out,
                                           std::int64_t& count) {
  std::vector<std::string_view> keys;
  keys.reserve(metadata.custom.size());
  for (const auto& [key, value] : metadata.custom) keys.emplace_back(key);
  out = copy_strings(allocator, keys);
  count = std::ssize(keys);
}

}  // namespace redshank::ort
