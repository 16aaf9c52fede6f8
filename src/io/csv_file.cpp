#include "io/csv_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/format.h"
#include "io/encoding.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

CsvFormat checked_format(const CsvFormat& format) {
  if (format.decimal && format.decimal != '.' && format.decimal != ',') {
    throw ValueError(fmt::format("`decimal` must be '.' or ',', but is {:?}.", *format.decimal));
  }
  if (format.skip_rows.value_or(0) < 0) {
    throw ValueError(fmt::format("`skip_rows` cannot be {}.", *format.skip_rows));
  }
  return format;
}

std::string listed_names(const std::vector<std::string>& names) {
  constexpr std::size_t kMostListed = 20;
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), kMostListed); ++i) {
    list += (i == 0 ? "" : ", ") + shown(names[i]);
  }
  if (names.size() > kMostListed) list += ", ...";
  if (!Transcoder("UTF-8").convert_all(list)) list += ", which are not UTF-8: pass `encoding`";
  return list;
}

char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

}  // namespace

CsvExpectations expectations_of(const std::vector<CsvColumn>& columns) {
  CsvExpectations expected;
  for (const CsvColumn& column : columns) {
    if (const auto* name = std::get_if<std::string>(&column)) {
      expected.names.push_back(*name);
    } else if (const std::int64_t position = std::get<std::int64_t>(column); position >= 0) {
      expected.width = std::max(expected.width, static_cast<std::size_t>(position) + 1);
    }
  }
  return expected;
}

CsvFile::CsvFile(const Path& path, const CsvFormat& format, const CsvExpectations& expected)
    : CsvFile(path, format, find_layout(path, checked_format(format), expected)) {
  const std::size_t count = format.column_names.size();
  if (count > 0 && width() > 0 && count != width()) {
    reject(std::min(count, width()),
           fmt::format("the table has {} columns, but `column_names` has {}.", width(), count));
  }
}

CsvFile::CsvFile(Path path, CsvFormat format, CsvLayout layout)
    : path_(std::move(path)),
      format_(std::move(format)),
      layout_(std::move(layout)),
      rows_(open_text(path_, format_.text), layout_.dialect, '"' + path_.string() + '"'),
      row_{.line = layout_.first_line},
      decimal_(format_.decimal),
      groups_thousands_(decimal_.has_value()) {
  rows_.skip_lines(layout_.first_line - 1);
  // A name may have a line end in it, so the header is passed as a row.
  if (!layout_.header.empty()) rows_.next(row_);
}

CsvFile CsvFile::reopened() const { return {path_, format_, layout_}; }

const std::vector<std::string>& CsvFile::names() const {
  return format_.column_names.empty() ? layout_.header : format_.column_names;
}

std::size_t CsvFile::position_of(const CsvColumn& column) const {
  if (const auto* position = std::get_if<std::int64_t>(&column)) {
    const auto count = static_cast<std::int64_t>(width());
    if (*position >= -count && *position < count) return (*position + count) % count;
    reject(width(), fmt::format("there is no column at position {}: the table has {}, counted "
                                "from 0.",
                                *position, count));
  }
  const std::string& name = std::get<std::string>(column);
  if (names().empty()) {
    reject_file(
        fmt::format("the columns have no names, so none is {}. Pass `column_names`, or "
                    "choose by position.",
                    shown(name)));
  }
  std::vector<std::size_t> exact;
  std::vector<std::size_t> folded;
  const std::string wanted = fold_case(trimmed(name));
  for (std::size_t i = 0; i < names().size(); ++i) {
    if (names()[i] == name) exact.push_back(i);
    if (fold_case(names()[i]) == wanted) folded.push_back(i);
  }
  const std::vector<std::size_t>& matches = exact.empty() ? folded : exact;
  if (matches.empty()) {
    throw ValueError(fmt::format("\"{}\", line {}: no column is named {}. The names are {}.",
                                 path_.string(), layout_.first_line, shown(name),
                                 listed_names(names())));
  }
  if (matches.size() > 1) {
    reject(matches[1], fmt::format("column {} has this name too. Choose by position, or pass "
                                   "`column_names`.",
                                   matches[0] + 1));
  }
  return matches[0];
}

void CsvFile::require_distinct_names(const std::vector<std::size_t>& columns) const {
  std::map<std::string_view, std::size_t> seen;
  for (const std::size_t column : columns) {
    if (names().empty() || names()[column].empty()) continue;
    const auto [earlier, is_new] = seen.emplace(names()[column], column);
    if (is_new) continue;
    reject(column, fmt::format("column {} has this name too. Choose columns by position, or pass "
                               "`column_names`.",
                               earlier->second + 1));
  }
}

bool CsvFile::advance() {
  while (width() > 0 && rows_.next(row_)) {
    if (!row_.is_blank() || (format_.keep_empty_rows && !row_.is_empty_line)) return true;
    if (row_.cells.size() == width() && !row_.is_empty_line) ++skipped_rows_;
  }
  return false;
}

bool CsvFile::next() {
  if (!advance()) return false;
  ++data_rows_;
  check_row();
  return true;
}

void CsvFile::check_row() const {
  if (!row_.flaw.empty()) {
    reject(row_.flawed_cell, fmt::format("{}. If quotes are part of the text, pass "
                                         "use_quote_delim=False.",
                                         row_.flaw));
  }
  const std::size_t size = row_.cells.size();
  // One more cell than most rows have may be a stray delimiter that has moved the others along.
  if (size == width() ||
      (size > width() && size == layout_.padded_width && row_.extent() <= width())) {
    return;
  }
  const bool is_near_top = data_rows_ <= 2;
  reject(
      std::min(size, width()),
      fmt::format("this row has {} cells, but line {} has {}.{}", size, layout_.first_line, width(),
                  is_near_top      ? " If a title stands above the table, pass `skip_rows`. If the "
                                     "wrong character splits the cells, pass `delimiter`."
                  : size > width() ? " A cell that holds the delimiter needs quotes."
                                   : ""));
}

bool CsvFile::is_missing(std::size_t column) const {
  const auto& words = format_.na_values;
  return cell(column).empty() || std::find(words.begin(), words.end(), cell(column)) != words.end();
}

void CsvFile::store(std::size_t column, const Array& fallback, Array& target, std::int64_t index) {
  if (is_missing(column)) {
    if (!fallback.defined()) reject(column, "the cell is empty, and its column has no default.");
    store_scalar(fallback, target, index);
  } else if (target.dtype() == DType::string) {
    target.mutable_values<std::string>()[index] = cell(column);
  } else {
    // Most cells are spelled as a program spells them, and can only confirm what is known.
    const bool is_settled = decimal_ == '.' || cell(column).find('.') == std::string::npos;
    if (is_settled && store_number(cell(column), target, index)) return;
    if (store_number(number_in(column), target, index)) return;
    reject(column, fmt::format("{} does not fit in {}.", shown(cell(column)), target.dtype()));
  }
}

std::string CsvFile::number_in(std::size_t column) {
  const std::string& text = cell(column);
  const NumberReadings readings = number_readings(text);
  if (!readings.is_number()) reject_text(column);
  if (readings.with_point == readings.with_comma) return readings.with_point;

  if (!readings.proven_decimal()) {
    const char mark = text[text.find_first_of(".,")];
    if (const std::optional<bool> decimal = is_decimal(mark)) {
      return readings.with(*decimal ? mark : other_mark(mark));
    }
    reject(column, fmt::format(R"({} could be {} or {}. Pass decimal="." or decimal=",".)",
                               shown(text), readings.with_point, readings.with_comma));
  }
  learn_marks(text, readings, row_.line);
  if (readings.proven_decimal() == decimal_) return readings.with(*decimal_);
  reject(column, fmt::format("{} does not fit the decimal mark {:?} {}.", shown(text), *decimal_,
                             decimal_line_ == 0 ? "that `decimal` gives"
                                                : fmt::format("of line {}", decimal_line_)));
}

void CsvFile::learn_marks(std::string_view cell, const NumberReadings& readings,
                          std::int64_t line) {
  const std::optional<char> proven = readings.proven_decimal();
  if (!proven) return;
  if (!decimal_) {
    decimal_ = proven;
    decimal_line_ = line;
  }
  if (proven == decimal_ && cell.find(other_mark(*proven)) != std::string_view::npos) {
    groups_thousands_ = true;
  }
}

std::optional<bool> CsvFile::is_decimal(char mark) {
  // That the decimal mark is a comma does not make 1.234 a thousand: it may be a slip.
  const auto is_known = [&] { return decimal_ == mark || groups_thousands_; };
  for (std::optional<CsvFile> rest; !is_known();) {
    if (!rest) rest.emplace(reopened());
    if (!rest->advance()) break;
    for (const std::size_t column : numeric_) {
      if (column >= rest->row_.cells.size()) continue;
      learn_marks(rest->cell(column), number_readings(rest->cell(column)), rest->row_.line);
    }
  }
  // Spreadsheets that write decimal commas separate cells with semicolons or tabs.
  const char delimiter = layout_.dialect.delimiter;
  const bool may_use_commas = delimiter == ';' || (delimiter == '\t' && !format_.delimiter);
  if (!decimal_ && mark == '.' && !may_use_commas) {
    decimal_ = '.';
    decimal_line_ = row_.line;
  }
  return is_known() ? std::optional(decimal_ == mark) : std::nullopt;
}

void CsvFile::reject_text(std::size_t column) const {
  std::string advice = "Correct the cell, or leave its column out.";
  if (says_missing(cell(column))) {
    advice = "To take it as empty, list it in `na_values` and give its column a default.";
  } else if (data_rows_ == 1 && layout_.header.empty()) {
    advice = "If this row names the columns, pass header=True.";
  } else if (data_rows_ == 1) {
    advice =
        "If the column holds text, leave it out or read it as strings. If the data starts "
        "further down, pass `skip_rows`.";
  }
  reject(column, fmt::format("{} is not a number. {}", shown(cell(column)), advice));
}

void CsvFile::reject(std::size_t column, std::string_view problem) const {
  // Quoted cells before this one may have taken the row on to later lines.
  std::int64_t line = row_.line;
  for (std::size_t i = 0; i < std::min(column, row_.cells.size()); ++i) {
    line += std::count(cell(i).begin(), cell(i).end(), '\n');
  }
  const bool is_named = column < names().size() && !names()[column].empty();
  throw ValueError(fmt::format("\"{}\", line {}, column {}{}: {}", path_.string(), line, column + 1,
                               is_named ? " (" + shown(names()[column]) + ")" : "", problem));
}

void CsvFile::reject_file(std::string_view problem) const {
  throw ValueError(fmt::format("\"{}\": {}", path_.string(), problem));
}

}  // namespace tideflow::io
