#include "session/weight_cache.h"

#include <cstdio>
#include <system_error>

#include "base/cpu.h"
#include "base/library.h"
#include "base/process.h"
#include "base/system.h"
#include "base/text.h"
#include "base/utf8_path.h"
#include "session/checksum.h"
#include "session/weight_file.h"

namespace redshank {
namespace {

std::optional<std::filesystem::path> cache_folder() {
  const std::optional<std::string> name = system::environment_variable("REDSHANK_CACHE_DIR");
  return name ? std::optional(utf8_path(*name)) : std::nullopt;
}

std::string content_identity(std::span<const std::byte> bytes, Crew& crew) {
  return text("{} {}", bytes.size(), checksum({&bytes, 1}, crew));
}

std::string file_identity(const MappedFile& file, Crew& crew) {
  // A small file can be written, loaded and written again within one tick of the file system's
  // clock.
  constexpr std::size_t kLargestHashed = std::size_t{4} << 20U;
  if (file.bytes().size() > kLargestHashed) return file.identity();

  std::string identity = content_identity(file.bytes(), crew);
  file.release(file.bytes());
  return identity;
}

}  // namespace

std::optional<WeightCache> WeightCache::find(const std::filesystem::path& path,
                                             const formats::Model& model,
                                             const SessionOptions& options, Crew& crew) {
  const std::optional<std::filesystem::path> folder = cache_folder();
  if (!folder) return std::nullopt;

  std::string contents;
  for (const auto& file : model.files) contents += file_identity(*file, crew) + '\n';

  // Links are not followed, so that one which is pointed at each new version keeps one file.
  std::error_code ignored;
  const std::filesystem::path name = std::filesystem::absolute(path, ignored).lexically_normal();
  return WeightCache(*folder, name.string(), contents, options);
}

std::optional<WeightCache> WeightCache::find(std::span<const std::byte> bytes,
                                             const formats::Model& /*model*/,
                                             const SessionOptions& options, Crew& crew) {
  const std::optional<std::filesystem::path> folder = cache_folder();
  if (!folder) return std::nullopt;

  const std::string contents = content_identity(bytes, crew);
  return WeightCache(*folder, contents, contents, options);
}

WeightCache::WeightCache(const std::filesystem::path& folder, const std::string& name,
                         const std::string& contents, const SessionOptions& options) {
  // Algorithms are chosen by the cache's size as well as by the instruction set.
  const std::string variant =
      text("{} {} {} {} {}", options.optimize, options.winograd,
           static_cast<int>(options.precision), active_kernels().name, system::level2_cache_size());
  path_ = folder / text("{:016x}.weights", checksum(text("{}\n{}", variant, name)));
  // Two builds of one version may pack weights differently.
  key_ = checksum(text("{}\n{}\n{}\n{}", version(), system::build_identity(), variant, contents));
}

void WeightCache::load(compute::WeightStore& store, Crew& crew) const {
  read_weight_file(path_, key_, store, crew);
}

void WeightCache::save(const compute::WeightStore& store, Crew& crew) const {
  if (store.fill_count() == 0) return;
  try {
    std::filesystem::create_directories(path_.parent_path());
    write_weight_file(path_, key_, store, crew);
  } catch (const std::system_error& error) {
    const std::string warning =
        text("redshank: warning: cannot write to REDSHANK_CACHE_DIR, {}: {}.\n",
             path_.parent_path().string(), error.code().message());
    std::fputs(warning.c_str(), stderr);
  }
}

}  // namespace redshank
