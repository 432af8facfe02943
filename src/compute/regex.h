#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

namespace re2 {
class RE2;
}

namespace redshank::compute {

/// A regular expression over UTF-8, in RE2's syntax. A search takes time linear in the text.
/// Threads may share one, but every search takes its lock, so two are no quicker than one.
class Regex {
 public:
  /// Throws if the pattern is not valid.
  explicit Regex(std::string_view pattern);

  [[nodiscard]] bool matches_whole(std::string_view text) const;

  /// The longest of the leftmost matches that start at or after `from`, as a part of `text`.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view text, std::size_t from) const;

 private:
  std::shared_ptr<const re2::RE2> program_;
};

}  // namespace redshank::compute
