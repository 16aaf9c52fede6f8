#include "ops/einsum_equation.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "core/format.h"
#include "tideflow/core/error.h"

namespace tideflow {
namespace {

constexpr std::string_view kThreeDots = "...";
constexpr std::string_view kArrow = "->";

/// What the equation says of one operand, or of the output.
struct Subscript {
  Ints letters;
  /// How many letters come before "...", if it is there.
  std::optional<std::int64_t> ellipsis;

  Ints labels(std::int64_t broadcast_rank) const {
    Ints labels = letters;
    for (std::int64_t label = -1; label >= -broadcast_rank; --label) {
      labels.insert(labels.begin() + ellipsis.value_or(0), label);
    }
    return labels;
  }
};

Subscript parse_subscript(std::string_view text, std::string_view equation) {
  Subscript subscript;
  while (!text.empty()) {
    const char next = text.front();
    if ((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z')) {
      subscript.letters.push_back(next);
      text.remove_prefix(1);
    } else if (text.starts_with(kThreeDots) && !subscript.ellipsis) {
      subscript.ellipsis = std::ssize(subscript.letters);
      text.remove_prefix(kThreeDots.size());
    } else {
      throw ValueError(fmt::format(
          R"(cannot read "{}" in "{}". A subscript is letters, with at most one "...".)", text,
          equation));
    }
  }
  return subscript;
}

std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> parts;
  for (auto comma = text.find(','); comma != std::string_view::npos; comma = text.find(',')) {
    parts.push_back(text.substr(0, comma));
    text.remove_prefix(comma + 1);
  }
  parts.push_back(text);
  return parts;
}

using LetterCounts = std::map<std::int64_t, int>;

Subscript implicit_output(const LetterCounts& counts) {
  Subscript output{.ellipsis = 0};
  for (const auto& [letter, count] : counts) {
    if (count == 1) output.letters.push_back(letter);
  }
  return output;
}

}  // namespace

Equation parse_equation(std::string_view text, const std::vector<Shape>& operands) {
  std::string compact(text);
  std::erase(compact, ' ');
  const std::string_view whole = compact;
  const std::size_t arrow = whole.find(kArrow);
  const std::vector<std::string_view> parts = split_at_commas(whole.substr(0, arrow));
  if (parts.size() != operands.size()) {
    throw ValueError(fmt::format(R"("{}" describes {} operands, but got {}.)", text, parts.size(),
                                 operands.size()));
  }

  Equation equation;
  LetterCounts counts;
  std::int64_t broadcast_rank = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Subscript subscript = parse_subscript(parts[i], text);
    const std::int64_t unnamed = operands[i].rank() - std::ssize(subscript.letters);
    if (unnamed < 0 || (unnamed > 0 && !subscript.ellipsis)) {
      throw ShapeError(fmt::format(R"("{}" in "{}" needs rank {}, but operand {} has shape {}.)",
                                   parts[i], text, subscript.letters.size(), i, operands[i]));
    }
    for (const std::int64_t letter : subscript.letters) ++counts[letter];
    broadcast_rank = std::max(broadcast_rank, unnamed);
    equation.inputs.push_back(subscript.labels(unnamed));
  }

  const Subscript output = arrow == std::string_view::npos
                               ? implicit_output(counts)
                               : parse_subscript(whole.substr(arrow + kArrow.size()), text);
  for (const std::int64_t letter : output.letters) {
    if (counts.contains(letter)) continue;
    throw ValueError(fmt::format(R"(the output of "{}" has the label '{}', which no operand has.)",
                                 text, static_cast<char>(letter)));
  }
  if (broadcast_rank > 0 && !output.ellipsis) {
    throw ValueError(fmt::format(
        R"("..." stands for {} axes in "{}", but the output has no place for them. Add "..." to it.)",
        broadcast_rank, text));
  }
  equation.output = output.labels(broadcast_rank);
  return equation;
}

}  // namespace tideflow
