#include "data_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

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

std::string ending_of(const std::string& path) {
  std::string ending = io::Path(path).extension().string();
  for (char& c : ending) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return ending;
}

bool is_table(const std::string& path) {
  const io::Path name = ending_of(path) == ".gz" ? io::Path(path).stem() : io::Path(path);
  const std::string ending = ending_of(name.string());
  return ending == ".csv" || ending == ".tsv" || ending == ".txt";
}

/// IDX files have no usual ending.
Tensor read_array(const std::string& path) {
  return ending_of(path) == ".npy" ? io::read_npy(path) : io::read_idx(path);
}

FileArrays read_table(const DataOptions& options, const Nest& wanted) {
  // Token numbers may exceed what float32 holds exactly.
  const bool is_narrow = wanted.flatten().at(0).dtype() == float32;
  io::CsvTableOptions columns{.columns = {options.inputs.begin(), options.inputs.end()},
                              .dtype = is_narrow ? float32 : float64};
  if (options.label) columns.label = *options.label;
  const io::CsvTable table = io::read_csv(options.path, columns);
  return {{table.features}, table.labels};
}

FileArrays read_archive(const DataOptions& options, const Nest& wanted) {
  std::vector<std::string> names = io::npz_names(options.path);
  const bool has_label = options.label || std::ranges::count(names, "y") > 0;
  const std::string label = options.label.value_or("y");
  std::erase(names, label);
  if (wanted.kind() == Nest::Kind::dict) names = wanted.keys();
  if (!options.inputs.empty()) names = options.inputs;
  if (names.size() != wanted.flatten().size()) {
    throw ValueError(
        fmt::format("The model takes {}, but the inputs of \"{}\" are [{}]. Choose with --inputs.",
                    to_string(wanted), options.path, fmt::join(names, ", ")));
  }
  const auto read = [&](const std::string& name) {
    return io::read_npz(options.path, {name}).at(name);
  };
  FileArrays arrays{.labels = has_label ? read(label) : Tensor()};
  std::ranges::transform(names, std::back_inserter(arrays.inputs), read);
  return arrays;
}

FileArrays read_arrays(const DataOptions& options, const Nest& wanted) {
  if (is_table(options.path)) return read_table(options, wanted);
  if (ending_of(options.path) == ".npz") return read_archive(options, wanted);
  if (!options.inputs.empty()) throw ValueError("--inputs is for a CSV or an .npz file.");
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

Batch read_examples(const DataOptions& options, const Nest& wanted) {
  FileArrays arrays = read_arrays(options, wanted);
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
