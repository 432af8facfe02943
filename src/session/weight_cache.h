// The opt-in cache of packed weights, in the folder that REDSHANK_CACHE_DIR names.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "base/crew.h"
#include "compute/weight_store.h"
#include "formats/model.h"
#include "redshank/session.h"

namespace redshank {

/// One model's file in the cache. It is named after the model's path, the options and the
/// instruction set, so when the model or Redshank changes, the new file replaces the old.
class WeightCache {
 public:
  /// The file for a model that was read from a path or from bytes, if the cache is turned on.
  static std::optional<WeightCache> find(const std::filesystem::path& path,
                                         const formats::Model& model, const SessionOptions& options,
                                         Crew& crew);
  static std::optional<WeightCache> find(std::span<const std::byte> bytes,
                                         const formats::Model& model, const SessionOptions& options,
                                         Crew& crew);

  /// Preloads the store, unless the file is absent, stale or damaged.
  void load(compute::WeightStore& store, Crew& crew) const;

  /// Writes the file, if the store holds anything that it did not. A failure is only a warning.
  void save(const compute::WeightStore& store, Crew& crew) const;

 private:
  /// `name` says which model this is, and `contents` changes whenever that model does.
  WeightCache(const std::filesystem::path& folder, const std::string& name,
              const std::string& contents, const SessionOptions& options);

  std::filesystem::path path_;
  std::uint64_t key_;
};

}  // namespace redshank
