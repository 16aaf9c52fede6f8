#include "tideflow/io/csv_table.h"

#include <limits>

#include "core/format.h"
#include "io/csv_file.h"
#include "io/encoding.h"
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

/// Labels that differ only in case or in spaces around them are one class.
std::string class_key(std::string_view label) { return fold_case(trimmed(label)); }

/// A key without what may have slipped in after it, as in "yes." or a NUL from a fixed-width
/// export.
std::string without_stray_ending(const std::string& key) {
  using namespace std::string_view_literals;
  return key.substr(0, key.find_last_not_of(".,;\n\0"sv) + 1);
}

/// The distinct texts of a column, sorted. None if it starts with a number.
std::vector<std::string> find_classes(CsvFile file, std::size_t column) {
  std::map<std::string, std::string> spellings;
  std::map<std::string, std::string> look_alikes;
  while (file.next()) {
    if (file.is_missing(column)) continue;
    const std::string& label = file.cell(column);
    const bool is_number = number_readings(label).is_number();
    if (spellings.empty() && (is_number || says_missing(label))) return {};
    if (!spellings.try_emplace(class_key(label), trimmed(label)).second) continue;
    if (is_number || says_missing(label)) {
      file.reject(column, fmt::format("{} does not look like the labels above it, which are words. "
                                      "If it is a class, pass `classes`.",
                                      shown(label)));
    }
    const auto [other, is_new] = look_alikes.emplace(without_stray_ending(class_key(label)), label);
    if (is_new) continue;
    file.reject(column,
                fmt::format("{} may be a slip for {}. If it is a class of its own, pass `classes`.",
                            shown(label), shown(other->second)));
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
    if (options.columns.empty()) {
      for (std::size_t i = 0; i < file_.width(); ++i) {
        if (i != label_) features.push_back(i);
      }
      file_.require_distinct_names(features);
    }
    if (file_.names().empty()) return;
    for (const std::size_t column : features) names.push_back(file_.names()[column]);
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
    for (const std::string& name : classes) {
      const Array number = table_default(static_cast<double>(class_numbers_.size()), label_dtype_);
      if (class_numbers_.emplace(class_key(name), number).second) continue;
      throw ValueError(fmt::format("`classes` has {} twice.", shown(name)));
    }
  }

  void store_feature(std::size_t column, Array& target, std::int64_t index) {
    // The first value decides, so that a stray word among numbers is still an error.
    std::optional<bool>& holds_truths = holds_truths_[column];
    const bool is_missing = file_.is_missing(column);
    if (!holds_truths && !is_missing) holds_truths = truth_of(file_.cell(column)).has_value();
    if (is_missing || !*holds_truths) {
      file_.store(column, defaults_[column], target, index);
    } else if (const std::optional<bool> truth = truth_of(file_.cell(column))) {
      store_number(*truth ? "1" : "0", target, index);
    } else {
      file_.reject(column, fmt::format("{} is not yes, no, true or false, as the cells above are.",
                                       shown(file_.cell(column))));
    }
  }

  void store_label(std::size_t column, Array& target, std::int64_t index) {
    if (classes.empty() || file_.is_missing(column)) {
      file_.store(column, defaults_[column], target, index);
      return;
    }
    const auto found = class_numbers_.find(class_key(file_.cell(column)));
    if (found == class_numbers_.end()) {
      file_.reject(column, fmt::format("{} is not among `classes`.", shown(file_.cell(column))));
    }
    store_scalar(found->second, target, index);
  }

  CsvFile file_;
  DType dtype_;
  DType label_dtype_;
  std::optional<std::size_t> label_;
  /// These two have an entry for each column of the file.
  Arrays defaults_;
  std::vector<std::optional<bool>> holds_truths_;
  std::map<std::string, Array> class_numbers_;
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
