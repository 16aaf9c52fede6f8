#include "tideflow/io/csv_table.h"

#include <limits>

#include "core/format.h"
#include "io/csv_classes.h"
#include "io/csv_file.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

CsvExpectations table_expectations(const CsvTableOptions& options) {
  std::vector<CsvColumn> columns = options.columns;
  if (options.label) columns.push_back(*options.label);
  return expectations_of(columns);
}

Array table_default(double value, DType dtype) {
  Array array({{}, dtype});
  if (store_number(fmt::format("{}", value), array, 0)) return array;
  throw ValueError(fmt::format("the default {} does not fit in {}.", value, dtype));
}

/// Whether its first cells are empty, or count from 0 or 1.
bool is_blank_or_row_numbers(CsvFile file, std::size_t column) {
  constexpr int kRowsToTell = 100;
  bool is_blank = true;
  bool counts_from_zero = true;
  bool counts_from_one = true;
  for (int row = 0; row < kRowsToTell && file.next(); ++row) {
    const std::string& cell = file.cell(column);
    is_blank = is_blank && cell.empty();
    counts_from_zero = counts_from_zero && cell == std::to_string(row);
    counts_from_one = counts_from_one && cell == std::to_string(row + 1);
  }
  return is_blank || counts_from_zero || counts_from_one;
}

}  // namespace

class CsvTableReader::State {
 public:
  State(const Path& path, const CsvTableOptions& options)
      : file_(path, options.format, table_expectations(options)),
        dtype_(options.dtype),
        label_dtype_(options.label_dtype.value_or(options.dtype)) {
    if (!is_numeric(dtype_) || !is_numeric(label_dtype_)) {
      throw DTypeError("the dtypes of features and labels must be numeric.");
    }
    if (file_.width() == 0) file_.reject_file("the file is empty.");
    choose_columns(options);
    choose_defaults(options);
    choose_classes(options);
    std::vector<std::size_t> numeric = features;
    if (label_ && classes.empty()) numeric.push_back(*label_);
    file_.set_numeric_columns(std::move(numeric));
  }

  std::pair<Tensor, Tensor> read(std::int64_t rows) {
    const auto width = static_cast<std::int64_t>(features.size());
    Array values({{0, width}, dtype_});
    Array labels({{0}, label_dtype_});
    for (std::int64_t row = 0; row < rows && file_.next(); ++row) {
      values.resize(row + 1);
      for (std::int64_t i = 0; i < width; ++i) store_feature(features[i], values, row * width + i);
      if (!label_) continue;
      labels.resize(row + 1);
      store_label(*label_, labels, row);
    }
    return {Tensor(std::move(values)), label_ ? Tensor(std::move(labels)) : Tensor()};
  }

  std::vector<std::size_t> features;
  std::vector<std::string> names;
  std::vector<std::string> classes;

 private:
  void choose_columns(const CsvTableOptions& options) {
    if (options.label) label_ = file_.position_of(*options.label);
    for (const CsvColumn& column : options.columns) {
      features.push_back(file_.position_of(column));
      if (features.back() == label_) file_.reject(*label_, "the label is among `columns` too.");
    }
    if (options.columns.empty()) choose_all_features();
    if (file_.names().empty()) return;
    for (const std::size_t column : features) names.push_back(file_.names()[column]);
  }

  void choose_all_features() {
    for (std::size_t i = margin(); i < file_.width(); ++i) {
      if (i != label_) features.push_back(i);
    }
    file_.require_distinct_names(features);
    if (!features.empty()) return;
    file_.reject(0,
                 "there is no column beside the label. If spaces or another character separate "
                 "the cells, pass `delimiter`.");
  }

  /// How many columns stand to the left of the table. R and pandas write the names of rows there,
  /// which as a feature would give away the labels of a sorted table.
  std::size_t margin() const {
    std::size_t count = 0;
    for (const std::string& name : file_.names()) {
      if (!name.empty() || count == label_) break;
      if (!is_blank_or_row_numbers(file_.reopened(), count)) {
        file_.reject(count,
                     "this column has no name, so it could hold a feature or the names of "
                     "rows. Choose the features with `columns`.");
      }
      warn_once(
          fmt::format("\"{}\": column {} has no name, and is blank or numbers the rows, so it "
                      "is left out. To keep it, pass `columns`.",
                      file_.path().string(), count + 1));
      ++count;
    }
    return count;
  }

  void choose_defaults(const CsvTableOptions& options) {
    defaults_.resize(file_.width());
    holds_truths_.resize(file_.width());
    if (options.default_value) {
      const Array value = table_default(*options.default_value, dtype_);
      for (const std::size_t column : features) defaults_[column] = value;
    }
    for (const auto& [column, value] : options.defaults) {
      const std::size_t position = file_.position_of(column);
      defaults_[position] = table_default(value, position == label_ ? label_dtype_ : dtype_);
    }
  }

  void choose_classes(const CsvTableOptions& options) {
    if (!label_ && !options.classes.empty()) throw ValueError("`classes` needs a `label`.");
    if (!label_) return;
    classes = options.classes.empty() ? find_classes(file_.reopened(), *label_) : options.classes;
    class_positions_ = ClassPositions(classes);
    for (std::size_t i = 0; i < classes.size(); ++i) {
      class_numbers_.push_back(table_default(static_cast<double>(i), label_dtype_));
    }
  }

  void store_cell(std::size_t column, Array& target, std::int64_t index) {
    // NumPy and R write NaN for a value that is missing, and one is enough to ruin a model.
    const std::string& cell = file_.cell(column);
    const bool is_nan =
        cell.find_first_of("aA") != std::string::npos && number_readings(cell).is_number();
    if (is_nan && !file_.is_missing(column)) file_.reject_text(column);
    file_.store(column, defaults_[column], target, index);
  }

  void store_feature(std::size_t column, Array& target, std::int64_t index) {
    // The first value decides, so that a stray word among numbers is still an error.
    std::optional<bool>& holds_truths = holds_truths_[column];
    const bool is_missing = file_.is_missing(column);
    if (!holds_truths && !is_missing) holds_truths = truth_of(file_.cell(column)).has_value();
    if (is_missing || !*holds_truths) {
      store_cell(column, target, index);
    } else if (const std::optional<bool> truth = truth_of(file_.cell(column))) {
      store_number(*truth ? "1" : "0", target, index);
    } else {
      file_.reject(column, fmt::format("{} is not yes, no, true or false, as the cells above are.",
                                       shown(file_.cell(column))));
    }
  }

  void store_label(std::size_t column, Array& target, std::int64_t index) {
    if (classes.empty() || file_.is_missing(column)) {
      store_cell(column, target, index);
      return;
    }
    const std::optional<std::size_t> found = class_positions_.find(file_.cell(column));
    if (!found) {
      file_.reject(column, fmt::format("{} is not among `classes`.", shown(file_.cell(column))));
    }
    store_scalar(class_numbers_[*found], target, index);
  }

  CsvFile file_;
  DType dtype_;
  DType label_dtype_;
  std::optional<std::size_t> label_;
  /// These two have an entry for each column of the file.
  Arrays defaults_;
  std::vector<std::optional<bool>> holds_truths_;
  ClassPositions class_positions_;
  Arrays class_numbers_;
};

CsvTableReader::CsvTableReader(const Path& path, const CsvTableOptions& options)
    : state_(std::make_unique<State>(path, options)) {}

CsvTableReader::~CsvTableReader() = default;

const std::vector<std::string>& CsvTableReader::columns() const { return state_->names; }
const std::vector<std::string>& CsvTableReader::classes() const { return state_->classes; }

std::pair<Tensor, Tensor> CsvTableReader::read(std::int64_t rows) { return state_->read(rows); }

CsvTable read_csv(const Path& path, const CsvTableOptions& options) {
  CsvTableReader reader(path, options);
  auto [features, labels] = reader.read(std::numeric_limits<std::int64_t>::max());
  if (features.shape()[0] == 0) {
    throw ValueError(fmt::format("\"{}\": the table has no rows below its header.", path.string()));
  }
  return {std::move(features), std::move(labels), reader.columns(), reader.classes()};
}

}  // namespace tideflow::io
