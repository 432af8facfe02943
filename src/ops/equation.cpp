#include "ops/equation.h"

#include <algorithm>

namespace redshank::ops {
namespace {

constexpr char kEllipsis = '.';

// The label of an ellipsis's last axis. Those before it count up from here, clear of the letters.
constexpr compute::Label kLastOfEllipsis = 128;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool has(std::string_view term, char c) { return term.find(c) != std::string_view::npos; }

std::string read_term(std::string_view written) {
  std::string term;
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (is_letter(written[i])) {
      term += written[i];
    } else if (written.substr(i).starts_with("...") && !has(term, kEllipsis)) {
      term += kEllipsis;
      i += 2;
    } else {
      fail(ErrorCode::InvalidGraph,
           "has the term '{}', but a term may hold only letters and one ellipsis.", written);
    }
  }
  return term;
}

/// The ellipsis, and then the letters that appear once, in order.
std::string implicit_output(std::string_view all) {
  std::string output(1, kEllipsis);
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (std::ranges::count(all, letter) == 1) output += letter;
  }
  return output;
}

compute::Labels labels_of(std::string_view term, std::size_t ellipsis_rank) {
  compute::Labels labels;
  for (const char c : term) {
    if (c != kEllipsis) {
      labels.push_back(c);
      continue;
    }
    for (auto axis = static_cast<compute::Label>(ellipsis_rank); axis-- > 0;)
      labels.push_back(kLastOfEllipsis + axis);
  }
  return labels;
}

}  // namespace

Equation::Equation(std::string_view equation, std::size_t operands) {
  std::string compact(equation);
  std::erase(compact, ' ');
  const std::size_t arrow = compact.find("->");
  const std::string_view left = std::string_view(compact).substr(0, arrow);

  std::string all;
  for (std::size_t start = 0; start <= left.size();) {
    const std::size_t end = std::min(left.find(',', start), left.size());
    all += inputs_.emplace_back(read_term(left.substr(start, end - start)));
    start = end + 1;
  }
  if (inputs_.size() != operands) {
    fail(ErrorCode::InvalidGraph, "has {} input(s), but its equation '{}' takes {}.", operands,
         equation, inputs_.size());
  }

  output_ =
      arrow == std::string::npos ? implicit_output(all) : read_term(compact.substr(arrow + 2));
  for (const char c : output_) {
    if (std::ranges::count(output_, c) > 1)
      fail(ErrorCode::InvalidGraph, "has '{}' twice in the output of '{}'.", c, equation);
    if (c != kEllipsis && !has(all, c))
      fail(ErrorCode::InvalidGraph, "has '{}' in the output of '{}', but in no input.", c,
           equation);
  }
}

compute::Subscripts Equation::subscripts(std::span<const std::size_t> ranks) const {
  compute::Subscripts result;
  std::size_t widest = 0;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const bool is_open = has(inputs_[i], kEllipsis);
    const std::size_t letters = inputs_[i].size() - (is_open ? 1 : 0);
    if (is_open ? ranks[i] < letters : ranks[i] != letters) {
      fail(ErrorCode::InvalidArgument, "names {} axes of input {}, which has rank {}.", letters, i,
           ranks[i]);
    }
    result.inputs.push_back(labels_of(inputs_[i], ranks[i] - letters));
    widest = std::max(widest, ranks[i] - letters);
  }
  result.output = labels_of(output_, widest);
  return result;
}

}  // namespace redshank::ops
