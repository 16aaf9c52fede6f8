#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "commands.h"
#include "output.h"
#include "tideflow/agents/policy.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/core/error.h"
#include "tideflow/interop/onnx.h"
#include "tideflow/interop/tensor_files.h"
#include "tideflow/io/events.h"
#include "tideflow/io/onnx_contents.h"
#include "tideflow/nn/optimizer.h"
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

void describe_model(Model& model, Json& json) {
  const auto* loaded = dynamic_cast<const saved_model::LoadedModel*>(&model);
  if (loaded != nullptr ? loaded->is_callable() : model.wiring() != nullptr)
    json["inputs"] = to_string(inference_inputs(model));
  json.update({{"parameters", model.count_params()}, {"compiled", model.compiled()}});
  if (model.optimizer() != nullptr) json["optimizer"] = model.optimizer()->class_name();
  if (loaded != nullptr) json["steps_trained"] = model.steps_trained();
  for (const Ref<Layer>& layer : model.layers()) {
    json["layers"].push_back({{"layer", layer->name()}, {"class", layer->class_name()}});
  }
}

void describe_module(Module& root, Json& json) {
  json.update({{"class", root.class_name()}, {"name", root.name()}});
  if (auto* model = dynamic_cast<Model*>(&root)) describe_model(*model, json);
  const auto* parts = dynamic_cast<const saved_model::SavedParts*>(&root);
  if (parts == nullptr) return;
  for (const auto& [name, function] : parts->functions()) {
    for (const Nest& signature : function.signatures()) {
      json["functions"].push_back({{"function", name}, {"arguments", to_string(signature)}});
    }
  }
}

/// Adds nothing unless an agent has exported the file.
void describe_policy(const io::Path& path, Json& json) {
  std::optional<agents::Policy> policy;
  try {
    policy = agents::load_policy(path);
  } catch (const Error&) {
    return;  // Any module may have a function "act".
  }
  json.update({{"origin", policy->origin()}, {"step", policy->step()}});
  if (const std::optional<double> score = policy->score()) json["score"] = *score;
  json.update({{"observations", to_string(policy->observation_space())},
               {"actions", to_string(policy->action_space())}});
}

/// A file of Keras's may be whole, and yet name classes that only its program has.
void describe_saved_model(const TensorFile& file, Json& json) {
  if (file.format == FileFormat::tideflow) {
    const Ref<Module> root = saved_model::load(file.path);
    describe_module(*root, json);
    const auto* parts = dynamic_cast<const saved_model::SavedParts*>(root.get());
    if (parts != nullptr && parts->functions().contains("act")) describe_policy(file.path, json);
    return;
  }
  try {
    describe_module(*load_model(file.path), json);
  } catch (const DataLossError&) {
    throw;
  } catch (const Error& error) {
    json["not_loadable"] = error.what();
  }
}

Json tensor_record(const std::string& key, std::string_view dtype, const Ints& sizes,
                   const char* role = "key") {
  Json shape = Json::array();
  for (const std::int64_t size : sizes) shape.push_back(size == kUnknown ? Json() : Json(size));
  return {{role, key}, {"dtype", dtype}, {"shape", shape}};
}

Json describe_tensors(const TensorFile& file) {
  const bool is_checkpoint =
      file.format == FileFormat::tideflow || file.format == FileFormat::tensorflow;
  Json json = {{"file", file.path.string()},
               {"kind", file.holds_model ? "model" : (is_checkpoint ? "checkpoint" : "weights")},
               {"format", name_of(file.format)}};
  if (file.holds_model) describe_saved_model(file, json);
  std::size_t bytes = 0;
  for (const auto& [key, array] : file.tensors)
    bytes += array.dtype() == DType::string ? 0 : array.spec().bytes();
  json.update({{"bytes", bytes}, {"tensors", Json::array()}});
  if (file.format == FileFormat::tensorflow) {
    // As `list_variables` has them, with the dtypes that Tideflow widens or lacks.
    const CheckpointReader reader(file.path);
    for (const auto& [key, entry] : reader.entries())
      json["tensors"].push_back(tensor_record(key, entry.stored_as, entry.shape.sizes()));
    return json;
  }
  for (const auto& [key, array] : file.tensors)
    json["tensors"].push_back(tensor_record(key, name_of(array.dtype()), array.shape().sizes()));
  return json;
}

Json describe_onnx(const io::Path& path) {
  const io::OnnxSummary summary = io::summarize_onnx(path);
  const auto records = [](const std::vector<io::OnnxSummary::Value>& values, const char* role) {
    Json list = Json::array();
    for (const auto& [name, dtype, sizes] : values)
      list.push_back(tensor_record(name, dtype, sizes, role));
    return list;
  };
  Json ops = Json::array();
  for (const auto& [type, count] : summary.ops) ops.push_back({{"op", type}, {"nodes", count}});
  return {{"kind", "model"},
          {"format", name_of(FileFormat::onnx)},
          {"producer", summary.producer},
          {"opset", summary.opset},
          {"inputs", records(summary.inputs, "input")},
          {"outputs", records(summary.outputs, "output")},
          {"ops", ops},
          {"tensors", records(summary.initializers, "key")}};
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
  Json json = {{"file", path}};
  if (io::Path(path).filename().string().find("tfevents") != std::string::npos) {
    json.update(describe_events(path));
  } else {
    json.update(has_onnx_name(path) ? describe_onnx(path)
                                    : describe_tensors(read_tensor_file(path)));
  }
  as_json ? fmt::print("{}", json_text(json)) : print_description(json);
}

}  // namespace tideflow::cli
