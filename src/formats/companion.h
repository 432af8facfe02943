// Models that come as two files: a network, and its weights.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "formats/source.h"
#include "redshank/error.h"

namespace redshank::formats {

struct File {
  std::string name;  // for messages
  Source::Region contents;
};

/// A fault in a whole file, or its absence, for which no layer is to blame.
struct FileError : Error {
  explicit FileError(const Error& error) : Error(error) {}
};

struct Parts {
  File network;

  /// Throws FileError if there is no such file, which matters only to a network that has weights.
  std::function<File()> weights;
};

/// How a framework's two files are named.
struct Naming {
  std::string_view network_suffix;
  std::string_view weights_suffix;
  bool has_tags;  // as in NAME-symbol.json and NAME-0001.params
};

inline constexpr Naming kCaffeNames{".prototxt", ".caffemodel", false};
inline constexpr Naming kMxnetNames{".json", ".params", true};

/// Nothing, unless the source is a file with one of the two suffixes. The result refers to it.
std::optional<Parts> parts_of(Source& source, const Naming& naming);

}  // namespace redshank::formats
