// Where the table lies in a CSV file, worked out from the file's first rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/csv_rows.h"
#include "tideflow/io/csv.h"

namespace tideflow::io {

/// What the caller knows of the table.
struct CsvExpectations {
  /// Names that its header has.
  std::vector<std::string> names{};
  /// It has at least this many columns, even if the last are empty throughout.
  std::size_t width = 0;
};

struct CsvLayout {
  CsvDialect dialect;
  /// The line of the table's first row.
  std::int64_t first_line = 1;
  /// Empty if the table has no header.
  std::vector<std::string> header;
  /// 0 if the file has no rows.
  std::size_t width = 0;
  /// The number of cells in most rows: more than `width` if they end in a separator.
  std::size_t padded_width = 0;
};

CsvLayout find_layout(const Path& path, const CsvFormat& format, const CsvExpectations& expected);

}  // namespace tideflow::io
