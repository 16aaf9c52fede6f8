#include <fmt/format.h>

#include "data_files.h"
#include "output.h"
#include "tideflow/core/error.h"
#include "tideflow/interop/keras_files.h"
#include "tideflow/io/npy.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"

namespace tideflow::cli {
namespace {

using NamedOutputs = std::vector<std::pair<std::string, Tensor>>;

void name_outputs(const Nest& outputs, const std::string& name, NamedOutputs& named) {
  if (outputs.kind() == Nest::Kind::tensor)
    named.emplace_back(name.empty() ? "output" : name, outputs);
  for (std::size_t i = 0; i < outputs.items().size(); ++i) {
    const bool has_key = outputs.kind() == Nest::Kind::dict;
    const std::string lead = name.empty() ? (has_key ? "" : "output_") : name + "_";
    name_outputs(outputs.at(i), lead + (has_key ? outputs.keys()[i] : std::to_string(i)), named);
  }
}

template <class T, class Format>
Row cells_of(const Tensor& x, const Format& format) {
  Row cells;
  for (const T& value : x.values<T>()) cells.push_back(format(value));
  return cells;
}

Row cells_of(const Tensor& x) {
  const auto as_number = [](auto value) { return fmt::to_string(value); };
  if (x.dtype() == DType::string) return cells_of<std::string>(x, csv_text);
  if (x.dtype() == float32) return cells_of<float>(x, as_number);
  if (x.dtype() == float64) return cells_of<double>(x, as_number);
  return cells_of<std::int64_t>(cast(x, int64), as_number);
}

/// A row for each example, and a column for each of its numbers.
std::string outputs_as_csv(const NamedOutputs& outputs) {
  std::vector<Row> rows(1);
  for (const auto& [name, values] : outputs) {
    const std::int64_t count = values.rank() > 0 ? values.shape()[0] : 1;
    const Row cells = cells_of(values);
    const std::size_t width = count > 0 ? cells.size() / count : 0;
    for (std::size_t i = 0; i < width; ++i) {
      rows[0].push_back(csv_text(width > 1 ? fmt::format("{}_{}", name, i) : name));
    }
    rows.resize(std::max<std::size_t>(rows.size(), count + 1));
    for (std::size_t i = 0; i < cells.size(); ++i) rows[1 + i / width].push_back(cells[i]);
  }
  std::string text;
  for (const Row& row : rows) text += fmt::format("{}\n", fmt::join(row, ","));
  return text;
}

Json as_lists(const Tensor& x) {
  if (x.rank() > 1) {
    Json rows = Json::array();
    for (std::int64_t i = 0; i < x.shape()[0]; ++i) rows.push_back(as_lists(x[i]));
    return rows;
  }
  if (x.dtype() == DType::string) return x.to_vector<std::string>();
  return is_floating(x.dtype()) ? Json(x.to_vector<double>()) : Json(x.to_vector<std::int64_t>());
}

std::string outputs_as_json(const NamedOutputs& outputs) {
  Json json = Json::object();
  for (const auto& [name, values] : outputs) json[name] = as_lists(values);
  return json_text(json);
}

}  // namespace

void predict(const PredictOptions& options, bool as_json) {
  const auto model = load_model_graphs(options.model, {.compile = false});
  const Batch examples =
      read_examples(options.data, *model, model->input_signature(), /*with_labels=*/false);
  NamedOutputs outputs;
  name_outputs(model->predict(examples.x, {.batch_size = options.data.batch_size, .verbose = 0}),
               "", outputs);

  if (options.output && ending_of(*options.output) == ".npy") {
    if (as_json || outputs.size() != 1)
      throw ValueError("An .npy file holds one output, and no JSON.");
    return io::write_npy(*options.output, outputs[0].second);
  }
  const std::string text = as_json ? outputs_as_json(outputs) : outputs_as_csv(outputs);
  if (!options.output) return fmt::print("{}", text);
  io::write_atomically(*options.output, [&](io::OutputFile& file) { file.write(text); });
}

}  // namespace tideflow::cli
