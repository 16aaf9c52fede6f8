#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "commands.h"
#include "output.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/io/events.h"
#include "tideflow/io/safetensors.h"
#include "tideflow/saved_model/saved_model.h"

namespace tideflow::cli {
namespace {

Json describe_events(const io::Path& path) {
  Json series = Json::array();
  std::map<std::string, std::size_t> places;
  for (const io::LoggedPoint& point : io::read_events(path)) {
    const auto [place, is_new] = places.try_emplace(point.tag, series.size());
    if (is_new) {
      series.push_back(
          {{"tag", point.tag}, {"kind", point.kind}, {"points", 0}, {"first_step", point.step}});
    }
    Json& entry = series[place->second];
    entry["points"] = entry["points"].get<std::int64_t>() + 1;
    entry["last_step"] = point.step;
  }
  return {{"kind", "events"}, {"series", series}};
}

void describe_module(const Module& root, Json& json) {
  json.update({{"class", root.class_name()}, {"name", root.name()}});
  if (const auto* model = dynamic_cast<const saved_model::LoadedModel*>(&root)) {
    if (model->is_callable()) json["inputs"] = to_string(model->input_signature());
    json.update({{"parameters", model->count_params()}, {"compiled", model->compiled()}});
    if (model->optimizer() != nullptr) json["optimizer"] = model->optimizer()->class_name();
    json["steps_trained"] = model->steps_trained();
  }
  const auto* parts = dynamic_cast<const saved_model::SavedParts*>(&root);
  if (parts == nullptr) return;
  for (const auto& [name, function] : parts->functions()) {
    for (const Nest& signature : function.signatures()) {
      json["functions"].push_back({{"function", name}, {"arguments", to_string(signature)}});
    }
  }
}

Json describe_state(const io::Path& path) {
  const StateDict state = load_checkpoint(path);
  const bool is_model = holds_model(path);
  Json json = {{"kind", is_model ? "model" : "checkpoint"}};
  if (is_model) describe_module(*saved_model::load(path), json);
  std::size_t bytes = 0;
  Json tensors = Json::array();
  for (const auto& [key, array] : state) {
    bytes += array.spec().bytes();
    tensors.push_back(
        {{"key", key}, {"dtype", name_of(array.dtype())}, {"shape", array.shape().sizes()}});
  }
  json.update({{"bytes", bytes}, {"tensors", tensors}});
  return json;
}

std::string as_cell(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// Its plain entries, and then each list of records as a table.
void print_description(const Json& json) {
  std::vector<Row> facts;
  for (const auto& [name, value] : json.items()) {
    if (!value.is_array()) facts.push_back({name, as_cell(value)});
  }
  print_table(facts);
  for (const Json& records : json) {
    if (!records.is_array() || records.empty()) continue;
    std::vector<Row> rows(1);
    for (const auto& [name, value] : records[0].items()) rows[0].push_back(name);
    for (const Json& record : records) {
      std::transform(record.begin(), record.end(), std::back_inserter(rows.emplace_back()),
                     as_cell);
    }
    fmt::print("\n");
    print_table(rows);
  }
}

}  // namespace

void inspect(const std::string& path, bool as_json) {
  const io::Path file = checkpoint_at(path);
  const bool is_log = file.filename().string().find("tfevents") != std::string::npos;
  Json json = {{"file", file.string()}};
  json.update(is_log ? describe_events(file) : describe_state(file));
  as_json ? fmt::print("{}", json_text(json)) : print_description(json);
}

}  // namespace tideflow::cli
