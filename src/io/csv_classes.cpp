#include "io/csv_classes.h"

#include <fmt/core.h>

#include <utility>

#include "io/encoding.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

/// Labels that differ only in case or in spaces around them are one class.
std::string class_key(std::string_view label) { return fold_case(trimmed(label)); }

/// Equal for labels that a reader would take for one, such as "yes", "yes." and "true".
std::string look_alike_key(std::string_view label) {
  using namespace std::string_view_literals;
  std::string key = fold_appearance(label);
  std::erase(key, ' ');
  // A NUL comes from a fixed-width export.
  key.erase(key.find_last_not_of(".,;\n\0"sv) + 1);
  if (const std::optional<bool> truth = truth_of(key)) return *truth ? "yes" : "no";
  return key;
}

/// In a word, letter case is a habit. In a code such as "a", "mW" or "Aa" it may be the meaning.
bool case_may_matter(const std::string& key) { return key.size() <= 2 && key != "no"; }

}  // namespace

std::vector<std::string> find_classes(CsvFile file, std::size_t column) {
  std::map<std::string, std::string> spellings;
  std::map<std::string, std::string> look_alikes;
  const auto reject_alike = [&](std::string_view other) {
    file.reject(column, fmt::format("{} may be a slip for {}. Correct it, or pass `classes`.",
                                    shown(file.cell(column)), shown(other)));
  };
  while (file.next()) {
    if (file.is_missing(column)) continue;
    const std::string_view label = trimmed(file.cell(column));
    const bool is_word =
        !label.empty() && !number_readings(label).is_number() && !says_missing(label);
    if (spellings.empty() && !is_word) return {};
    const auto [known, is_new] = spellings.try_emplace(class_key(label), label);
    if (!is_new) {
      if (known->second != label && case_may_matter(known->first)) reject_alike(known->second);
      continue;
    }
    if (!is_word) {
      file.reject(column, fmt::format("{} does not look like the labels above it, which are words. "
                                      "If it is a class, pass `classes`.",
                                      shown(label)));
    }
    const auto [other, is_distinct] = look_alikes.emplace(look_alike_key(label), label);
    if (!is_distinct) reject_alike(other->second);
  }
  // A file in which every answer is yes must still give 1.
  for (const auto& [no, yes] : {std::pair("no", "yes"), std::pair("false", "true")}) {
    if (spellings.size() != 1 || (!spellings.contains(no) && !spellings.contains(yes))) continue;
    spellings.try_emplace(no, no);
    spellings.try_emplace(yes, yes);
  }
  std::vector<std::string> classes;
  classes.reserve(spellings.size());
  for (const auto& [key, spelling] : spellings) classes.push_back(spelling);
  return classes;
}

ClassPositions::ClassPositions(const std::vector<std::string>& classes) {
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (!exact_.emplace(trimmed(classes[i]), i).second) {
      throw ValueError(fmt::format("`classes` has {} twice.", shown(classes[i])));
    }
    folded_.emplace(class_key(classes[i]), i);
  }
}

std::optional<std::size_t> ClassPositions::find(std::string_view label) const {
  if (const auto found = exact_.find(trimmed(label)); found != exact_.end()) return found->second;
  const std::string key = class_key(label);
  if (folded_.count(key) != 1) return std::nullopt;
  return folded_.find(key)->second;
}

}  // namespace tideflow::io
