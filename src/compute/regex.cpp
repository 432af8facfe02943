#include "compute/regex.h"

#include <re2/re2.h>

#include "base/error.h"

namespace redshank::compute {
namespace {

re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

Regex::Regex(std::string_view pattern) {
  re2::RE2::Options options(re2::RE2::Quiet);
  options.set_longest_match(true);
  program_ = std::make_shared<re2::RE2>(piece_of(pattern), options);
  if (!program_->ok())
    fail(ErrorCode::InvalidGraph, "has the invalid pattern '{}': {}.", pattern, program_->error());
}

bool Regex::matches_whole(std::string_view text) const {
  return program_->Match(piece_of(text), 0, text.size(), re2::RE2::ANCHOR_BOTH, nullptr, 0);
}

std::optional<std::string_view> Regex::find(std::string_view text, std::size_t from) const {
  re2::StringPiece match;
  if (!program_->Match(piece_of(text), from, text.size(), re2::RE2::UNANCHORED, &match, 1))
    return std::nullopt;
  return std::string_view(match.data(), match.size());
}

}  // namespace redshank::compute
