#include "gpu/cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/draft_file.h"
#include "base/process.h"
#include "base/utf8_path.h"

namespace redshank::gpu {
namespace {

// It goes up when a problem's name or the meaning of a choice changes.
constexpr int kTuningVersion = 1;
constexpr const char* kTuningFile = "tuning.json";

std::uint64_t hash_of(const std::string& text) { return XXH64(text.data(), text.size(), 0); }

/// What a program's file starts with. A driver may crash on a damaged binary, so none is given one.
std::uint64_t seal_of(const std::string& source, std::span<const std::byte> binary) {
  return XXH64(binary.data(), binary.size(), hash_of(source));
}

std::string contents_of(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

std::filesystem::path cache_root() {
  if (const auto own = system::environment_variable("REDSHANK_CACHE_DIR")) return utf8_path(*own);
  for (const char* const variable : {"XDG_CACHE_HOME", "LOCALAPPDATA"}) {
    if (const auto caches = system::environment_variable(variable))
      return utf8_path(*caches) / "redshank";
  }
  const auto home = system::environment_variable("HOME");
  return home ? utf8_path(*home) / ".cache" / "redshank" : std::filesystem::path();
}

Cache::Cache(const std::filesystem::path& root, const Description& device)
    : device_(device.name), driver_(device.driver) {
  if (!root.empty()) folder_ = root / "gpu" / text("{:016x}", hash_of(device_ + '\n' + driver_));
}

std::filesystem::path Cache::program_file(const std::string& key) const {
  return folder_ / text("{:016x}.program", hash_of(key));
}

std::vector<std::byte> Cache::read_binary(const std::string& key, const std::string& source) const {
  const std::string contents = exists() ? contents_of(program_file(key)) : "";
  std::uint64_t seal = 0;
  if (contents.size() <= sizeof(seal)) return {};
  std::memcpy(&seal, contents.data(), sizeof(seal));
  const auto binary = std::as_bytes(std::span(contents)).subspan(sizeof(seal));
  if (seal != seal_of(source, binary)) return {};
  return {binary.begin(), binary.end()};
}

void Cache::write_binary(const std::string& key, const std::string& source,
                         std::span<const std::byte> binary) const {
  if (!exists() || binary.empty()) return;
  try {
    std::filesystem::create_directories(folder_);
    DraftFile file(program_file(key));
    if (!file.claim()) return;
    const std::uint64_t seal = seal_of(source, binary);
    file.append(std::as_bytes(std::span(&seal, 1)));
    file.append(binary);
    file.publish();
  } catch (const std::system_error&) {
    return;
  }
}

Choices Cache::read_choices() const {
  if (!exists()) return {};
  try {
    const nlohmann::json file = nlohmann::json::parse(contents_of(folder_ / kTuningFile));
    return file.at("version") == kTuningVersion ? file.at("choices").get<Choices>() : Choices();
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

std::filesystem::path Cache::add_choices(const Choices& choices) const {
  if (!exists())
    fail(ErrorCode::Fail, "There is nowhere to store the tuning. Set REDSHANK_CACHE_DIR.");
  std::filesystem::path path = folder_ / kTuningFile;
  try {
    std::filesystem::create_directories(folder_);
    DraftFile file(path);
    file.await_claim();  // first, so that no other process adds to it meanwhile

    Choices all = choices;
    all.merge(read_choices());
    const std::string contents = nlohmann::json{
        {"version", kTuningVersion},
        {"device", device_},
        {"driver", driver_},
        {"choices", all}}.dump(1, ' ', false, nlohmann::json::error_handler_t::replace);
    file.append(std::as_bytes(std::span(contents)));
    file.publish();
  } catch (const std::system_error& error) {
    fail(ErrorCode::Fail, "Cannot write {}: {}.", path.string(), error.code().message());
  }
  return path;
}

}  // namespace redshank::gpu
