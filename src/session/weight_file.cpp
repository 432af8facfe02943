// The file is a Header, an index and the weights. For each weight the index has a Record and then
// the bytes of its key. Checksums cover both, so the file need not be synced before it is
// published.
#include "session/weight_file.h"

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/draft_file.h"
#include "base/mapped_file.h"
#include "session/checksum.h"

namespace redshank {
namespace {

using Entries = std::vector<compute::WeightStore::Entry>;

/// The last character is the version of this format.
constexpr std::array kMagic{'R', 'S', 'K', 'P', 'A', 'C', 'K', '1'};

struct Header {
  std::array<char, 8> magic;
  std::uint64_t key;
  std::uint64_t index_size;
  std::uint64_t index_checksum;
  std::uint64_t weights_checksum;
};

struct Record {
  std::uint64_t key_size;
  std::uint64_t offset;  // in the file, and a multiple of kCacheLine
  std::uint64_t size;
};

template <typename T>
std::string_view text_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Takes a T from the front of `text`, if there is room for one.
template <typename T>
std::optional<T> take(std::string_view& text) {
  if (text.size() < sizeof(T)) return std::nullopt;
  T value;
  text.copy(reinterpret_cast<char*>(&value), sizeof value);
  text.remove_prefix(sizeof value);
  return value;
}

std::uint64_t checksum_weights(const Entries& entries, Crew& crew) {
  std::vector<std::span<const std::byte>> ranges;
  for (const auto& entry : entries) ranges.push_back(entry.bytes);
  return checksum(ranges, crew);
}

std::optional<Entries> read_index(std::string_view index, std::span<const std::byte> file) {
  Entries entries;
  while (!index.empty()) {
    const std::optional<Record> record = take<Record>(index);
    if (!record || record->key_size > index.size() || record->offset % kCacheLine != 0 ||
        record->offset > file.size() || record->size > file.size() - record->offset) {
      return std::nullopt;
    }
    entries.push_back({std::string(index.substr(0, record->key_size)),
                       file.subspan(record->offset, record->size)});
    index.remove_prefix(record->key_size);
  }
  return entries;
}

std::optional<Entries> read_entries(std::span<const std::byte> file, std::uint64_t key,
                                    Crew& crew) {
  std::string_view rest(reinterpret_cast<const char*>(file.data()), file.size());
  const std::optional<Header> header = take<Header>(rest);
  if (!header || header->magic != kMagic || header->key != key ||
      header->index_size > rest.size()) {
    return std::nullopt;
  }

  const std::string_view index = rest.substr(0, header->index_size);
  if (checksum(index) != header->index_checksum) return std::nullopt;

  std::optional<Entries> entries = read_index(index, file);
  if (!entries || checksum_weights(*entries, crew) != header->weights_checksum) return std::nullopt;
  return entries;
}

}  // namespace

void write_weight_file(const std::filesystem::path& path, std::uint64_t key,
                       const compute::WeightStore& store, Crew& crew) {
  DraftFile draft(path);
  if (!draft.claim()) return;

  const Entries entries = store.entries();
  std::size_t end = sizeof(Header);
  for (const auto& entry : entries) end += sizeof(Record) + entry.key.size();

  std::string index;
  for (const auto& entry : entries) {
    const std::size_t offset = round_up(end, kCacheLine);
    index += text_of(Record{entry.key.size(), offset, entry.bytes.size()});
    index += entry.key;
    end = offset + entry.bytes.size();
  }

  const Header header{kMagic, key, index.size(), checksum(index), checksum_weights(entries, crew)};
  draft.append(std::as_bytes(std::span(&header, 1)));
  draft.append(std::as_bytes(std::span(index)));
  for (const auto& entry : entries) {
    draft.align(kCacheLine);
    draft.append(entry.bytes);
  }
  draft.publish();
}

bool read_weight_file(const std::filesystem::path& path, std::uint64_t key,
                      compute::WeightStore& store, Crew& crew) {
  std::shared_ptr<const MappedFile> file;
  try {
    file = std::make_shared<const MappedFile>(path);
  } catch (const Error&) {
    return false;
  }

  const std::optional<Entries> entries = read_entries(file->bytes(), key, crew);
  if (entries) store.preload(*entries, std::move(file));
  return entries.has_value();
}

}  // namespace redshank
