// JSON as Keras writes it.
#include <array>
#include <cmath>
#include <limits>

#include "interop/keras_config.h"
#include "io/limits.h"
#include "tideflow/core/error.h"

namespace tideflow::keras {
namespace {

/// While the library parses or prints, a text stands in for each number that JSON lacks.
struct SpecialNumber {
  std::string_view word;
  std::string_view stand_in;
  double value;
};
constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr auto kSpecialNumbers = std::to_array<SpecialNumber>({
    {"NaN", "__NaN__", std::numeric_limits<double>::quiet_NaN()},
    {"Infinity", "__Infinity__", kEndless},
    {"-Infinity", "__-Infinity__", -kEndless},
});

template <class Change>
void change_leaves(Json& json, const Change& change) {
  if (!json.is_structured()) return change(json);
  for (Json& item : json) change_leaves(item, change);
}

void collect_custom_names(const Json& json, std::set<std::vector<std::string>>& names) {
  if (is_entry(json) && is_custom(json)) {
    const Json& registered = json.value("registered_name", Json());
    const std::string name = class_of(json) == "function" ? json["config"] : json["class_name"];
    names.insert({name, registered.is_string() && registered != "function"
                            ? registered.get<std::string>()
                            : name});
  }
  if (!json.is_structured()) return;
  for (const Json& item : json) collect_custom_names(item, names);
}

}  // namespace

Json parse_json(std::string_view text) {
  if (io::is_too_deep(text)) throw ValueError("its config is nested too deeply.");
  std::string strict;
  bool is_in_text = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const auto* special = std::ranges::find_if(kSpecialNumbers, [&](const SpecialNumber& number) {
      return !is_in_text && c == number.word[0] && text.substr(i).starts_with(number.word);
    });
    if (special != kSpecialNumbers.end()) {
      strict.append("\"").append(special->stand_in).append("\"");
      i += special->word.size() - 1;
      continue;
    }
    strict += c;
    if (is_in_text && c == '\\') strict += text.substr(++i, 1);
    if (c == '"') is_in_text = !is_in_text;
  }
  Json json = Json::parse(strict);
  change_leaves(json, [](Json& leaf) {
    for (const SpecialNumber& number : kSpecialNumbers) {
      if (leaf.is_string() && leaf.get_ref<const std::string&>() == number.stand_in)
        leaf = number.value;
    }
  });
  return json;
}

std::string dump_json(Json json) {
  change_leaves(json, [](Json& leaf) {
    if (!leaf.is_number_float() || std::isfinite(leaf.get<double>())) return;
    const auto value = leaf.get<double>();
    leaf = kSpecialNumbers.at(std::isnan(value) ? 0 : value > 0 ? 1 : 2).stand_in;
  });
  std::string text;
  try {
    text = json.dump(-1, ' ', /*ensure_ascii=*/true);
  } catch (const Json::type_error&) {
    throw ValueError("In a file of Keras's, names and vocabularies must be UTF-8.");
  }
  for (const SpecialNumber& number : kSpecialNumbers) {
    const std::string quoted = Json(number.stand_in).dump();
    for (std::size_t at = 0; (at = text.find(quoted, at)) != std::string::npos;) {
      text.replace(at, quoted.size(), number.word);
    }
  }
  return text;
}

bool is_entry(const Json& json) {
  return json.contains("class_name") && json["class_name"].is_string() && json.contains("config");
}

std::string class_of(const Json& json) {
  return is_entry(json) ? json["class_name"].get<std::string>() : "";
}

bool is_custom(const Json& entry) {
  if (!entry.contains("module")) return false;
  const std::string module = entry["module"].is_string() ? entry["module"].get<std::string>() : "";
  const std::string package = module.substr(0, module.find('.'));
  return package != "keras" && package != "tf_keras" && package != "tensorflow";
}

bool is_recurrent(const std::string& class_name) {
  static const std::set<std::string> names = {"RNN", "SimpleRNN", "LSTM", "GRU", "Bidirectional"};
  return names.contains(class_name);
}

bool lists_layers(const Json& entry) {
  const std::string name = class_of(entry);
  if (name.empty() || !entry["config"].contains("layers")) return false;
  return name == "Sequential" || entry["config"].contains("input_layers");
}

Json entry_for(const Json& module, const std::string& class_name, Json config) {
  return {{"module", module},
          {"class_name", class_name},
          {"config", std::move(config)},
          {"registered_name", module.is_null() ? Json(class_name) : Json()}};
}

std::set<std::vector<std::string>> custom_names(const Json& json) {
  std::set<std::vector<std::string>> names;
  collect_custom_names(json, names);
  return names;
}

}  // namespace tideflow::keras
