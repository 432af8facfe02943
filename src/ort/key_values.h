#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ort/types.h"

namespace redshank::ort {

using Entries = std::map<std::string, std::string, std::less<>>;

/// The value of `key`, or null.
const char* find_entry(const Entries& entries, std::string_view key);

/// Entries, with the arrays of C strings through which a client reads them.
struct OrtKeyValuePairs {
  explicit OrtKeyValuePairs(Entries initial = {});
  OrtKeyValuePairs(const OrtKeyValuePairs&) = delete;
  OrtKeyValuePairs& operator=(const OrtKeyValuePairs&) = delete;

  /// Brings the arrays up to date with the entries.
  void list();

  Entries entries;
  std::vector<const char*> keys;
  std::vector<const char*> values;
};

}  // namespace redshank::ort
