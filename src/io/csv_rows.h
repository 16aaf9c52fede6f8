// Text split into rows of cells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/stream.h"

namespace tideflow::io {

struct CsvRow {
  /// Where it starts, from 1.
  std::int64_t line = 0;
  std::vector<std::string> cells;
  /// What is wrong with the quotes of the cell `flawed_cell`, if anything. It is left to the caller
  /// to object, because a title may be written in any way.
  std::string_view flaw;
  std::size_t flawed_cell = 0;
  /// Whether the line has no separator, no quote and no text.
  bool is_empty_line = false;

  /// The memory that its cells take.
  std::size_t bytes = 0;

  /// The number of cells up to the last that is not empty.
  std::size_t extent() const;
  /// An empty line, or a row of bare separators. A lone `""` is a row with an empty cell.
  bool is_blank() const { return is_empty_line || (cells.size() > 1 && extent() == 0); }
};

struct CsvDialect {
  char delimiter = ',';
  bool use_quotes = true;
  /// Whether spaces around a cell, outside any quotes, are dropped.
  bool trims = true;
};

class CsvRows {
 public:
  /// `source` names the text in an error.
  CsvRows(ByteStream text, const CsvDialect& dialect, std::string source)
      : text_(std::move(text)), dialect_(dialect), source_(std::move(source)) {}

  /// False at the end. Throws ValueError for a row that is too long.
  bool next(CsvRow& row);
  /// Passes lines, with no regard to quotes.
  void skip_lines(std::int64_t count);

 private:
  static constexpr int kEnd = -1;

  int peek() {
    const std::string_view chunk = text_.peek();
    return chunk.empty() ? kEnd : static_cast<unsigned char>(chunk.front());
  }
  /// Passes a CR, an LF or both, if that is what comes next.
  bool take_line_end();
  /// Appends the text up to `stop` or the end of the line.
  void take_until(char stop, std::string& cell);
  void take_quoted(CsvRow& row);
  void count_in_row(std::size_t bytes);

  ByteStream text_;
  CsvDialect dialect_;
  std::string source_;
  std::int64_t line_ = 1;
  std::size_t row_bytes_ = 0;
};

/// Without spaces, tabs and no-break spaces at either end.
std::string_view trimmed(std::string_view text);

/// A cell for a message: in quotes, on one line, and cut if it is long.
std::string shown(std::string_view cell);

}  // namespace tideflow::io
