#include "io/csv_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "io/csv_cells.h"
#include "io/encoding.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

constexpr std::size_t kSampleRows = 100;
constexpr std::size_t kUsualSampleBytes = 4 << 20;
constexpr std::size_t kMostSampleBytes = 32 << 20;
constexpr std::size_t kMostTitleRows = 30;

using SampleRows = std::span<const CsvRow>;

/// The first rows that are not blank, as one delimiter splits them.
struct CsvSample {
  CsvDialect dialect;
  std::vector<CsvRow> rows;
  /// The most common number of cells.
  std::size_t usual_size = 0;
};

bool is_number_cell(const std::string& cell) { return number_readings(cell).is_number(); }
bool is_text_cell(const std::string& cell) { return !cell.empty() && !is_number_cell(cell); }

template <class Predicate>
std::size_t count_cells(const CsvRow& row, const Predicate& predicate) {
  return std::count_if(row.cells.begin(), row.cells.end(), predicate);
}

std::size_t usual_row_size(SampleRows rows) {
  std::map<std::size_t, std::size_t> counts;
  std::size_t usual = 0;
  // Of sizes that are equally common the later wins, because titles come first.
  for (const CsvRow& row : rows) {
    const std::size_t count = ++counts[row.cells.size()];
    if (count >= counts[usual]) usual = row.cells.size();
  }
  return usual;
}

CsvSample take_sample(const Path& path, const CsvFormat& format, char delimiter,
                      std::int64_t skipped_lines) {
  CsvSample sample{.dialect = {.delimiter = delimiter, .use_quotes = format.use_quotes}};
  CsvRows rows(open_text(path, format.text), sample.dialect, '"' + path.string() + '"');
  rows.skip_lines(skipped_lines);
  std::size_t bytes = 0;
  const auto is_enough = [&] {
    if (bytes > kMostSampleBytes) return sample.rows.size() >= 2;
    return sample.rows.size() >= (bytes < kUsualSampleBytes ? kSampleRows : kMostTitleRows);
  };
  for (CsvRow row; !is_enough() && rows.next(row);) {
    if (format.keep_empty_rows ? row.is_empty_line : row.is_blank()) continue;
    bytes += row.bytes;
    sample.rows.push_back(row);
  }
  sample.usual_size = usual_row_size(sample.rows);
  return sample;
}

/// Larger for a delimiter that explains the sample better: it gives a longer run of equal rows, and
/// then leaves fewer cells as text. The second tells `1,5;2,5` from `1`, `5;2` and `5`.
std::pair<std::int64_t, std::int64_t> delimiter_score(const CsvSample& sample) {
  std::int64_t run = 0;
  std::int64_t longest_run = 0;
  std::int64_t text_cells = 0;
  for (const CsvRow& row : sample.rows) {
    run = row.cells.size() == sample.usual_size && row.flaw.empty() ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
    text_cells += count_cells(row, is_text_cell);
  }
  return {longest_run, -text_cells};
}

CsvSample sample_with_best_delimiter(const Path& path, const CsvFormat& format,
                                     std::int64_t skipped_lines) {
  std::vector<CsvSample> splits;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    CsvSample sample = take_sample(path, format, delimiter, skipped_lines);
    if (sample.usual_size > 1) splits.push_back(std::move(sample));
  }
  if (splits.empty()) {
    return take_sample(path, format, format.decimal == ',' ? ';' : ',', skipped_lines);
  }
  std::stable_sort(splits.begin(), splits.end(), [](const CsvSample& a, const CsvSample& b) {
    return delimiter_score(a) > delimiter_score(b);
  });
  if (splits.size() > 1 && delimiter_score(splits[0]) == delimiter_score(splits[1])) {
    throw ValueError(
        fmt::format("\"{}\", line {}, column 1: either {:?} or {:?} could separate the cells. Pass "
                    "`delimiter`.",
                    path.string(), splits[0].rows[0].line, splits[0].dialect.delimiter,
                    splits[1].dialect.delimiter));
  }
  return std::move(splits[0]);
}

CsvSample sample_file(const Path& path, const CsvFormat& format) {
  ByteStream text = open_text(path, format.text);
  const std::string_view start = text.peek();
  std::string_view foreign = describe_signature(start);
  if (foreign.empty() && start.substr(0, 16).find('\0') != std::string_view::npos) {
    foreign = "it holds zero bytes. If it is UTF-16 with no mark, pass encoding=\"utf-16le\"";
  }
  if (!foreign.empty()) {
    throw DataLossError(fmt::format("Cannot read \"{}\" as CSV: {}.", path.string(), foreign));
  }

  std::optional<char> delimiter = format.delimiter;
  std::int64_t skipped_lines = format.skip_rows.value_or(0);
  const std::string_view first_line = start.substr(0, start.find_first_of("\r\n"));
  if (first_line.size() == 5 && fold_case(first_line).starts_with("sep=")) {
    delimiter = delimiter.value_or(first_line.back());
    skipped_lines = std::max<std::int64_t>(skipped_lines, 1);
  }
  if (!delimiter) return sample_with_best_delimiter(path, format, skipped_lines);
  require_delimiter(*delimiter);
  return take_sample(path, format, *delimiter, skipped_lines);
}

/// The columns that hold anything, in rows of the usual size.
std::size_t table_extent(SampleRows rows, std::size_t usual_size) {
  std::size_t extent = 1;
  for (const CsvRow& row : rows) {
    if (row.cells.size() == usual_size) extent = std::max(extent, row.extent());
  }
  return extent;
}

bool holds_numbers(SampleRows rows, std::size_t column) {
  std::int64_t balance = 0;
  for (const CsvRow& row : rows) {
    if (column >= row.cells.size()) continue;
    const std::string& cell = row.cells[column];
    if (!cell.empty()) balance += is_number_cell(cell) ? 1 : -1;
  }
  return balance > 0;
}

/// The first column in which the first row has text and the others have numbers.
std::optional<std::size_t> text_above_numbers(SampleRows rows) {
  const std::vector<std::string>& cells = rows[0].cells;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    if (is_text_cell(cells[column]) && !says_missing(cells[column]) &&
        holds_numbers(rows.subspan(1), column)) {
      return column;
    }
  }
  return std::nullopt;
}

bool has_names(const CsvRow& row, const std::vector<std::string>& names) {
  std::vector<std::string> cells;
  cells.reserve(row.cells.size());
  for (const std::string& cell : row.cells) cells.push_back(fold_case(trimmed(cell)));
  return !names.empty() && std::all_of(names.begin(), names.end(), [&](const std::string& name) {
    return std::find(cells.begin(), cells.end(), fold_case(trimmed(name))) != cells.end();
  });
}

/// The index of the header, if something shows that the rows above it are a title. Otherwise 0, so
/// that a row in doubt becomes an error about ragged rows or bad cells, and is never dropped.
std::size_t rows_of_title(const CsvSample& sample, const std::vector<std::string>& names) {
  const SampleRows rows = sample.rows;
  const std::size_t extent = table_extent(rows, sample.usual_size);
  bool all_above_are_narrow = true;
  std::size_t likely_header = 0;
  for (std::size_t i = 0; i < std::min(rows.size(), kMostTitleRows); ++i) {
    const CsvRow& row = rows[i];
    const std::size_t texts = count_cells(row, is_text_cell);
    const std::size_t numbers = count_cells(row, is_number_cell);
    const bool spans_table = row.extent() == extent && (texts + numbers > 1 || extent <= 2);
    const bool may_be_header = row.extent() >= extent && (all_above_are_narrow || numbers == 0);
    if (may_be_header && has_names(row, names)) return i;
    // A row of data: whatever follows, it is no title.
    if (spans_table && numbers > texts) break;
    if (spans_table && all_above_are_narrow && i > 0 && numbers == 0) {
      const bool is_set_off = row.line > rows[i - 1].line + 1;
      if (is_set_off || text_above_numbers(rows.subspan(i))) likely_header = i;
    }
    if (spans_table || texts == 0) all_above_are_narrow = false;
  }
  return likely_header;
}

/// Such as pandas' 0, 1, 2. A shorter run, or one such as of years, only above fractions.
bool counts_its_columns(SampleRows rows) {
  std::vector<std::string> numbers;
  std::copy_if(rows[0].cells.begin(), rows[0].cells.end(), std::back_inserter(numbers),
               is_number_cell);
  if (numbers.size() < 2 || rows.size() < 2 || numbers[0].size() > 4) return false;
  const long first = std::strtol(numbers[0].c_str(), nullptr, 10);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] != std::to_string(first + static_cast<long>(i))) return false;
  }
  const bool is_long = numbers.size() > 2;
  if (first == 0 && is_long) return true;
  const auto is_fraction = [](const std::string& cell) {
    return is_number_cell(cell) && cell.find_first_of(".,") != std::string::npos;
  };
  return (first == 0 || is_long) && count_cells(rows[1], is_fraction) > 0;
}

bool starts_with_header(const Path& path, SampleRows rows, const CsvFormat& format) {
  const CsvRow& first = rows[0];
  const auto is_value = [&](const std::string& cell) {
    const auto& missing = format.na_values;
    return cell.empty() || truth_of(cell) || says_missing(cell) ||
           std::find(missing.begin(), missing.end(), cell) != missing.end();
  };
  if (count_cells(first, is_number_cell) == 0) {
    return count_cells(first, is_value) < first.cells.size();
  }
  std::optional<std::size_t> odd = text_above_numbers(rows);
  if (odd && is_value(first.cells[*odd])) odd.reset();
  if (!odd && !counts_its_columns(rows)) return false;
  throw ValueError(fmt::format(
      "\"{}\", line {}, column {}: {} could be a name or a value. Pass `header` to say "
      "whether this row names the columns, or `skip_rows` if it is a title.",
      path.string(), first.line, odd.value_or(0) + 1, shown(first.cells[odd.value_or(0)])));
}

std::vector<std::string> names_in_header(const Path& path, SampleRows rows, std::size_t width,
                                         bool may_be_title) {
  const CsvRow& header = rows[0];
  const auto reject = [&](std::size_t column, std::string_view problem) {
    throw ValueError(fmt::format("\"{}\", line {}, column {}: {}.", path.string(), header.line,
                                 column + 1, problem));
  };
  if (!header.flaw.empty()) reject(header.flawed_cell, header.flaw);
  // In a table of text, nothing else tells a spreadsheet's title row from a header.
  if (may_be_title && width > 1 && header.extent() == 1 && rows.size() > 1 &&
      count_cells(rows[1], is_number_cell) == 0) {
    reject(0, "this row could be a title or the header. Pass `skip_rows`");
  }
  std::vector<std::string> names;
  names.reserve(width);
  for (std::size_t i = 0; i < width; ++i) names.emplace_back(trimmed(header.cells[i]));
  return names;
}

}  // namespace

CsvLayout find_layout(const Path& path, const CsvFormat& format, const CsvExpectations& expected) {
  const CsvSample sample = sample_file(path, format);
  CsvLayout layout{.dialect = sample.dialect};
  if (sample.rows.empty()) return layout;

  // Names that the caller gave to the columns need not be in the file.
  const std::vector<std::string> names =
      format.column_names.empty() ? expected.names : std::vector<std::string>();
  SampleRows rows = sample.rows;
  const bool may_have_title = !format.skip_rows && format.header != false;
  if (may_have_title) rows = rows.subspan(rows_of_title(sample, names));
  const CsvRow& first = rows[0];
  const bool has_header =
      format.header ? *format.header : !names.empty() || starts_with_header(path, rows, format);

  layout.first_line = first.line;
  layout.padded_width = usual_row_size(rows.subspan(has_header && rows.size() > 1 ? 1 : 0));
  const std::size_t needed = std::max({first.extent(), table_extent(rows, layout.padded_width),
                                       expected.width, format.column_names.size()});
  layout.width = std::min(needed, first.cells.size());
  if (has_header) layout.header = names_in_header(path, rows, layout.width, may_have_title);
  return layout;
}

}  // namespace tideflow::io
