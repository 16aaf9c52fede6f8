#include "data_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "tideflow/core/error.h"
#include "tideflow/io/csv_table.h"
#include "tideflow/io/idx.h"
#include "tideflow/io/npy.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::cli {
namespace {

struct FileArrays {
  Tensors inputs;
  Tensor labels{};
};

bool is_table(const std::string& path) {
  const io::Path name = ending_of(path) == ".gz" ? io::Path(path).stem() : io::Path(path);
  const std::string ending = ending_of(name.string());
  return ending == ".csv" || ending == ".tsv" || ending == ".txt";
}

/// IDX files have no usual ending.
Tensor read_array(const std::string& path) {
  return ending_of(path) == ".npy" ? io::read_npy(path) : io::read_idx(path);
}

/// A whole number is a position, for a file without a header.
io::CsvColumn column_from(const std::string& text) {
  std::int64_t position = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), position);
  return error == std::errc() && end == text.data() + text.size() ? io::CsvColumn(position) : text;
}

/// Those of `--inputs`, or else all but the label.
std::vector<io::CsvColumn> input_columns(const DataOptions& options) {
  std::vector<io::CsvColumn> columns;
  std::ranges::transform(options.inputs, std::back_inserter(columns), column_from);
  if (!columns.empty()) return columns;
  io::CsvTableOptions table;
  if (options.label) {
    table.label = column_from(*options.label);
    table.classes = {"unread"};  // Or else it would look for them.
  }
  const io::CsvTableReader reader(options.path, table);
  return {reader.columns().begin(), reader.columns().end()};
}

Tensor read_texts(const DataOptions& options) {
  const std::vector<io::CsvColumn> columns = input_columns(options);
  if (columns.size() != 1)
    throw ValueError("The model takes one column of text. Choose it with --inputs.");
  io::CsvReader reader(options.path, {},
                       {{columns[0], DType::string, constant<std::string>({""}, {})}});
  std::vector<std::string> texts;
  while (const auto row = reader.next()) texts.push_back(row->at(0).item<std::string>());
  return constant(texts);
}

FileArrays read_table(const DataOptions& options, DType wanted, bool with_labels) {
  // Token numbers may exceed what float32 holds exactly.
  io::CsvTableOptions choice{.dtype = wanted == float32 ? float32 : float64};
  std::ranges::transform(options.inputs, std::back_inserter(choice.columns), column_from);
  if (options.label && !with_labels) choice.columns = input_columns(options);
  if (options.label && (with_labels || choice.columns.empty()))
    choice.label = column_from(*options.label);
  if (wanted == DType::string && !choice.label) return {{read_texts(options)}};
  if (wanted == DType::string) {
    throw ValueError("To train a model of text, give an .npz file with the texts and the labels.");
  }
  choice.classes = options.classes;
  const io::CsvTable table = io::read_csv(options.path, choice);
  // Another file, with other classes, would number them otherwise.
  if (with_labels && options.classes.empty() && !table.classes.empty()) {
    throw ValueError(
        fmt::format("The labels are text. Say which is class 0, 1 and so on, as by --classes {}",
                    fmt::join(table.classes, ",")));
  }
  return {{table.features}, table.labels};
}

FileArrays read_archive(const DataOptions& options, const Nest& wanted,
                        const std::vector<std::string>& wanted_names, bool with_labels) {
  std::vector<std::string> names = io::npz_names(options.path);
  const bool has_label = options.label || std::ranges::count(names, "y") > 0;
  const std::string label = options.label.value_or("y");
  std::erase(names, label);
  if (!options.inputs.empty()) names = options.inputs;
  const auto is_offered = [&](const std::string& name) {
    return std::ranges::count(names, name) > 0;
  };
  const bool go_by_name = !wanted_names.empty() && std::ranges::all_of(wanted_names, is_offered);
  if (go_by_name) names = wanted_names;
  // The order of an archive means nothing.
  if (names.size() != wanted.flatten().size() ||
      (names.size() > 1 && !go_by_name && options.inputs.empty())) {
    throw ValueError(fmt::format(
        "The model takes {}, but \"{}\" has [{}]. List them in that order with --inputs.",
        to_string(wanted), options.path, fmt::join(names, ", ")));
  }
  const auto read = [&](const std::string& name) {
    return io::read_npz(options.path, {name}).at(name);
  };
  FileArrays arrays{.labels = has_label && with_labels ? read(label) : Tensor()};
  std::ranges::transform(names, std::back_inserter(arrays.inputs), read);
  return arrays;
}

FileArrays read_arrays(const DataOptions& options, const Nest& wanted,
                       const std::vector<std::string>& wanted_names, bool with_labels) {
  if (is_table(options.path))
    return read_table(options, wanted.flatten().at(0).dtype(), with_labels);
  if (!options.classes.empty()) throw ValueError("--classes is for a CSV file.");
  if (ending_of(options.path) == ".npz")
    return read_archive(options, wanted, wanted_names, with_labels);
  if (!options.inputs.empty() || (options.label && !with_labels)) {
    throw ValueError("Only a CSV or an .npz file has columns or arrays to choose from.");
  }
  return {{read_array(options.path)}, options.label ? read_array(*options.label) : Tensor()};
}

/// Where the model takes any size along some axes, only a flat or a matching one can be meant.
Tensor shaped_like(const Tensor& rows, const Shape& wanted) {
  if (rows.rank() == 0 || wanted.rank() == 0 || rows.shape()[0] == 0) return rows;
  Ints sizes = wanted.sizes();
  sizes[0] = rows.shape()[0];
  const auto free_axes = std::ranges::count(sizes, kUnknown);
  std::int64_t fixed = 1;
  for (const std::int64_t size : sizes) fixed *= size == kUnknown ? 1 : size;
  const std::int64_t total = rows.shape().size();
  const bool fills = free_axes == 0
                         ? total == fixed
                         : free_axes == 1 && rows.rank() == 2 && fixed > 0 && total % fixed == 0;
  // Rows of the same rank in another shape are more likely transposed than flattened.
  return fills && rows.rank() != wanted.rank() ? reshape(rows, sizes) : rows;
}

}  // namespace

std::string ending_of(const std::string& path) {
  std::string ending = io::Path(path).extension().string();
  for (char& c : ending) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return ending;
}

Batch read_examples(const DataOptions& options, const Model& model, const Nest& wanted,
                    bool with_labels) {
  FileArrays arrays = read_arrays(
      options, wanted, wanted.kind() == Nest::Kind::dict ? wanted.keys() : model.input_names(),
      with_labels);
  const Tensors specs = wanted.flatten();
  if (arrays.inputs.size() != specs.size()) {
    throw ValueError(fmt::format("The model takes {}, but \"{}\" is one array. Give an .npz file.",
                                 to_string(wanted), options.path));
  }
  for (std::size_t i = 0; i < specs.size(); ++i) {
    Tensor& x = arrays.inputs[i];
    x = shaped_like(x, specs[i].shape());
    const bool fits = x.shape().is_compatible_with(specs[i].shape()) || x.rank() != specs[i].rank();
    if (!fits) {
      throw ShapeError(fmt::format("The model takes {}, but \"{}\" gives {}.",
                                   to_string(specs[i].spec()), options.path, to_string(x.spec())));
    }
    if (options.divide_by)
      x = cast(x, specs[i].dtype() == float64 ? float64 : float32) / *options.divide_by;
  }
  return {wanted.with_tensors(arrays.inputs), arrays.labels};
}

}  // namespace tideflow::cli
