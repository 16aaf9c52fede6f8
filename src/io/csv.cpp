#include "tideflow/io/csv.h"

#include <algorithm>
#include <map>
#include <utility>

#include "io/csv_file.h"
#include "io/encoding.h"
#include "io/host_op.h"

namespace tideflow::io {
namespace {

std::vector<CsvColumn> columns_of(const std::vector<CsvField>& fields) {
  std::vector<CsvColumn> columns;
  columns.reserve(fields.size());
  for (const CsvField& field : fields) columns.push_back(field.column);
  return columns;
}

Arrays defaults_of(const std::vector<CsvField>& fields) {
  if (fields.empty()) throw ValueError("there must be at least one column to read.");
  Arrays defaults(fields.size());
  std::transform(fields.begin(), fields.end(), defaults.begin(), default_of);
  return defaults;
}

/// The first of int32, int64, float32, float64 and string, from `dtype` on, that can hold the cell.
DType widened_for(DType dtype, const std::string& cell) {
  const NumberReadings readings = number_readings(cell);
  if (dtype == DType::string || !readings.is_number()) return DType::string;
  const std::string& number = readings.with(readings.proven_decimal().value_or('.'));
  const bool is_whole = cell.find_first_of(".,eE") == std::string::npos;
  bool is_reached = false;
  for (const DType wider : {int32, int64, float32}) {
    is_reached = is_reached || wider == dtype;
    Array trial({{}, wider});
    if (is_reached && (is_whole || is_floating(wider)) && store_number(number, trial, 0)) {
      return wider;
    }
  }
  return float64;
}

/// One cell of a record, into element `index` of `target`.
void decode_cell(const std::string& cell, const Array& fallback, const DecodeCsvOptions& options,
                 Array& target, std::int64_t index) {
  if (cell.empty() || cell == options.na_value) {
    if (!fallback.defined()) throw ValueError("the cell is empty, and its column has no default");
    store_scalar(fallback, target, index);
  } else if (target.dtype() == DType::string) {
    target.mutable_values<std::string>()[index] = cell;
  } else {
    std::string_view number = trimmed(cell);
    if (number.starts_with('+') && !number.starts_with("+-")) number.remove_prefix(1);
    if (store_number(number, target, index)) return;
    throw ValueError(fmt::format("{} is not a valid {}", shown(cell), target.dtype()));
  }
}

}  // namespace

struct CsvReader::State {
  CsvFile file;
  std::vector<CsvField> fields;
  Arrays defaults;
  std::vector<std::size_t> positions{};
  /// What to say on skipping a row of bare separators, if such a row could have been data.
  std::string warning{};
};

CsvReader::CsvReader(const Path& path, const CsvFormat& format, std::vector<CsvField> fields,
                     bool is_every_column) {
  Arrays defaults = defaults_of(fields);
  CsvFormat known = format;
  // Whatever else would split the cells of a single column is part of them.
  if (is_every_column && fields.size() == 1 && !known.delimiter) {
    known.delimiter = format.decimal == ',' ? ';' : ',';
  }
  CsvFile opened(path, known, expectations_of(columns_of(fields)));
  state_ =
      std::make_unique<State>(State{std::move(opened), std::move(fields), std::move(defaults)});
  CsvFile& file = state_->file;
  if (file.width() == 0) return;
  if (const std::size_t count = state_->fields.size(); is_every_column && file.width() != count) {
    file.reject(
        std::min(count, file.width()),
        fmt::format("this row has {} cells, but {} columns are expected.{}", file.width(), count,
                    file.names().empty() && file.width() < count
                        ? " If it is a title, pass `header` or `skip_rows`."
                        : ""));
  }
  std::vector<std::size_t> numeric;
  for (const CsvField& field : state_->fields) {
    state_->positions.push_back(file.position_of(field.column));
    if (field.dtype != DType::string) numeric.push_back(state_->positions.back());
  }
  file.set_numeric_columns(std::move(numeric));
  const Arrays& all = state_->defaults;
  if (std::all_of(all.begin(), all.end(), [](const Array& value) { return value.defined(); })) {
    state_->warning = fmt::format(
        "\"{}\" has rows of bare separators, which are skipped. To read them as rows of defaults, "
        "pass keep_empty_rows=True.",
        path.string());
  }
}

CsvReader::~CsvReader() = default;

std::optional<Tensors> CsvReader::next() {
  State& state = *state_;
  const bool has_row = state.file.next();
  if (state.file.skipped_rows() > 0 && !state.warning.empty()) {
    warn_once(std::exchange(state.warning, {}));
  }
  if (!has_row) return std::nullopt;
  Tensors values;
  values.reserve(state.fields.size());
  for (std::size_t i = 0; i < state.fields.size(); ++i) {
    Array value({{}, state.fields[i].dtype});
    state.file.store(state.positions[i], state.defaults[i], value, 0);
    values.emplace_back(std::move(value));
  }
  return values;
}

std::vector<CsvField> infer_csv_fields(const Path& path, const CsvFormat& format,
                                       const std::vector<CsvColumn>& columns,
                                       std::optional<std::int64_t> rows) {
  CsvFile file(path, format, expectations_of(columns));
  if (file.width() == 0) file.reject_file("the file is empty.");
  if (file.names().empty()) file.reject_file("it has no header, so pass `column_names`.");
  std::map<std::size_t, std::string> chosen;
  for (std::size_t i = 0; columns.empty() && i < file.width(); ++i) chosen[i] = file.names()[i];
  for (const CsvColumn& column : columns) {
    const std::size_t position = file.position_of(column);
    const auto* name = std::get_if<std::string>(&column);
    chosen[position] = name != nullptr ? *name : file.names()[position];
  }
  std::vector<std::size_t> positions;
  std::vector<CsvField> fields;
  Transcoder validator("UTF-8");
  for (const auto& [position, name] : chosen) {
    if (!validator.convert_all(name))
      file.reject(position, "the name is not UTF-8. Pass `encoding`.");
    positions.push_back(position);
    fields.push_back({name, int32});
  }
  file.require_distinct_names(positions);

  std::vector<bool> has_values(fields.size());
  for (std::int64_t row = 0; (!rows || row < *rows) && file.next(); ++row) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (file.is_missing(positions[i])) continue;
      fields[i].dtype = widened_for(fields[i].dtype, file.cell(positions[i]));
      has_values[i] = true;
    }
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    CsvField& field = fields[i];
    if (!has_values[i]) field.dtype = DType::string;
    field.default_value = Tensor(
        field.dtype == DType::string ? string_array("") : scalar_array(0).converted(field.dtype));
  }
  return fields;
}

Tensors decode_csv(const Tensor& records, const std::vector<CsvField>& fields,
                   const DecodeCsvOptions& options) {
  constexpr std::string_view kOp = "decode_csv";
  require_strings(kOp, "records", records);
  require_delimiter(options.delimiter);
  const Arrays defaults = composed(kOp, [&] { return defaults_of(fields); });
  graph::Specs specs;
  std::vector<std::size_t> positions;
  for (const CsvField& field : fields) {
    const auto* position = std::get_if<std::int64_t>(&field.column);
    if (position == nullptr || *position < 0) {
      fail<ValueError>(kOp, "columns must be chosen by their positions, from 0.");
    }
    positions.push_back(*position);
    specs.push_back({records.shape(), field.dtype});
  }
  const std::size_t width = *std::max_element(positions.begin(), positions.end()) + 1;

  return host_op(kOp, specs, {records}, [=](const Arrays& arguments) {
    Arrays results;
    for (const TensorSpec& spec : specs)
      results.emplace_back(TensorSpec{arguments[0].shape(), spec.dtype});
    std::int64_t index = 0;
    for (const std::string& record : arguments[0].values<std::string>()) {
      const auto reject = [&](std::size_t column, std::string_view problem) {
        throw ValueError(
            fmt::format("in the record {}, column {}: {}.", shown(record), column + 1, problem));
      };
      CsvRows rows(ByteStream::over(record), {options.delimiter, options.use_quotes, false},
                   "a record");
      CsvRow row{.cells = {""}};
      rows.next(row);
      const std::size_t size = row.cells.size();
      if (!row.flaw.empty()) reject(row.flawed_cell, row.flaw);
      if (CsvRow more; rows.next(more)) reject(size - 1, "a line ends here, outside any quotes");
      if (size < width || (options.is_every_column && size > width)) {
        reject(std::min(size, width), fmt::format("it has {} cells, not {}", size, width));
      }
      for (std::size_t i = 0; i < positions.size(); ++i) {
        try {
          decode_cell(row.cells[positions[i]], defaults[i], options, results[i], index);
        } catch (const ValueError& error) {
          reject(positions[i], error.what());
        }
      }
      ++index;
    }
    return results;
  });
}

}  // namespace tideflow::io
