// The data rows of a CSV file, and the values of their cells. Every reader is built on this.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/csv_cells.h"
#include "io/csv_layout.h"

namespace tideflow::io {

/// The names among `columns`, and the width that the positions among them need.
CsvExpectations expectations_of(const std::vector<CsvColumn>& columns);

class CsvFile {
 public:
  CsvFile(const Path& path, const CsvFormat& format, const CsvExpectations& expected);
  /// The same file from its first row again.
  CsvFile reopened() const;

  const Path& path() const { return path_; }
  /// 0 if the file is empty.
  std::size_t width() const { return layout_.width; }
  /// Empty if the columns have none.
  const std::vector<std::string>& names() const;
  std::size_t position_of(const CsvColumn& column) const;
  /// Throws if two of these columns have one name.
  void require_distinct_names(const std::vector<std::size_t>& columns) const;
  /// The columns whose cells may show which decimal mark the file uses.
  void set_numeric_columns(std::vector<std::size_t> columns) { numeric_ = std::move(columns); }

  /// Moves to the next row. False at the end.
  bool next();
  /// How many rows of bare separators `next` has skipped.
  std::int64_t skipped_rows() const { return skipped_rows_; }
  const std::string& cell(std::size_t column) const { return row_.cells[column]; }
  bool is_missing(std::size_t column) const;
  /// Puts the cell's value into element `index` of `target`. An empty cell gives `fallback`, unless
  /// that is undefined.
  void store(std::size_t column, const Array& fallback, Array& target, std::int64_t index);

  /// Throws ValueError about a cell of the present row, or of the first before `next` is called.
  [[noreturn]] void reject(std::size_t column, std::string_view problem) const;
  /// The same for a cell that is not a number, with advice.
  [[noreturn]] void reject_text(std::size_t column) const;
  [[noreturn]] void reject_file(std::string_view problem) const;

 private:
  CsvFile(Path path, CsvFormat format, CsvLayout layout);

  /// The next row that is not skipped, whatever its cells.
  bool advance();
  void check_row() const;

  std::string number_in(std::size_t column);
  void learn_marks(std::string_view cell, const NumberReadings& readings, std::int64_t line);
  /// Whether the `mark` in a cell such as 1,234 is decimal, if the rest of the file shows it.
  std::optional<bool> is_decimal(char mark);

  Path path_;
  CsvFormat format_;
  CsvLayout layout_;
  CsvRows rows_;
  CsvRow row_;
  std::int64_t data_rows_ = 0;
  std::int64_t skipped_rows_ = 0;

  std::vector<std::size_t> numeric_;
  /// The decimal mark, and the line that showed it (0 if it was given).
  std::optional<char> decimal_;
  std::int64_t decimal_line_ = 0;
  /// Whether the other mark is known to stand between thousands.
  bool groups_thousands_ = false;
};

}  // namespace tideflow::io
