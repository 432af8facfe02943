#include "compute/regex.h"

#include <re2/re2.h>

#include <mutex>

#include "base/error.h"
#include "base/leaf_mutex.h"

namespace redshank::compute {
namespace {

re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

bool match(const re2::RE2& program, std::string_view text, std::size_t from,
           re2::RE2::Anchor anchor, re2::StringPiece* found) {
  // RE2 builds its automaton as it matches, under locks that a forked child must not inherit.
  LeafMutex no_fork;
  const std::scoped_lock lock(no_fork);
  return program.Match(piece_of(text), from, text.size(), anchor, found, found != nullptr ? 1 : 0);
}

}  // namespace

Regex::Regex(std::string_view pattern) {
  re2::RE2::Options options(re2::RE2::Quiet);
  options.set_longest_match(true);
  program_ = std::make_shared<re2::RE2>(piece_of(pattern), options);
  if (!program_->ok())
    fail(ErrorCode::InvalidGraph, "has the invalid pattern '{}': {}.", pattern, program_->error());
}

bool Regex::matches_whole(std::string_view text) const {
  return match(*program_, text, 0, re2::RE2::ANCHOR_BOTH, nullptr);
}

std::optional<std::string_view> Regex::find(std::string_view text, std::size_t from) const {
  re2::StringPiece found;
  if (!match(*program_, text, from, re2::RE2::UNANCHORED, &found)) return std::nullopt;
  return std::string_view(found.data(), found.size());
}

}  // namespace redshank::compute
