#include "ort/key_values.h"

#include "ort/served.h"

namespace redshank::ort {

const char* find_entry(const Entries& entries, std::string_view key) {
  const auto found = entries.find(key);
  return found != entries.end() ? found->second.c_str() : nullptr;
}

OrtKeyValuePairs::OrtKeyValuePairs(Entries initial) : entries(std::move(initial)) { list(); }

void OrtKeyValuePairs::list() {
  keys.clear();
  values.clear();
  for (const auto& [key, value] : entries) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
}

void CreateKeyValuePairs(OrtKeyValuePairs*& out) { out = new OrtKeyValuePairs; }
void ReleaseKeyValuePairs(OrtKeyValuePairs* pairs) { delete pairs; }

void AddKeyValuePair(OrtKeyValuePairs& pairs, std::string_view key, std::string_view value) {
  if (key.empty()) return;
  pairs.entries[std::string(key)] = value;
  pairs.list();
}

void RemoveKeyValuePair(OrtKeyValuePairs& pairs, std::string_view key) {
  pairs.entries.erase(std::string(key));
  pairs.list();
}

const char* GetKeyValue(const OrtKeyValuePairs& pairs, std::string_view key) {
  return find_entry(pairs.entries, key);
}

void GetKeyValuePairs(const OrtKeyValuePairs& pairs, const char* const*& keys,
                      const char* const*& values, std::size_t& count) {
  keys = pairs.keys.data();
  values = pairs.values.data();
  count = pairs.values.size();
}

}  // namespace redshank::ort
