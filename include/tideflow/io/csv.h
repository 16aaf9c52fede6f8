// CSV files, as programs and spreadsheets save them. What could be read in two ways, and any cell
// that does not fit, throws a ValueError that gives the file, the line, the column and the option
// that settles it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tideflow/io/text.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow::io {

/// How a file is written. What is not given is worked out from the file.
struct CsvFormat {
  /// Found among comma, semicolon, tab and bar, or in a first line such as `sep=;`.
  std::optional<char> delimiter{};
  /// '.' or ','. The other may then stand between thousands.
  std::optional<char> decimal{};
  /// Whether the table starts with a row of names.
  std::optional<bool> header{};
  /// The number of lines above the table.
  std::optional<std::int64_t> skip_rows{};
  /// Names in place of the header's, or for a file that has none.
  std::vector<std::string> column_names{};
  /// Cells that count as empty, such as "NA".
  std::vector<std::string> na_values{};
  /// Whether double quotes enclose a cell, or are part of it.
  bool use_quotes = true;
  /// Takes a row of bare separators as empty cells. By default it is skipped, like an empty line.
  bool keep_empty_rows = false;
  TextOptions text{};
};

/// A position from 0 (or from -1 at the end), or a name in any letter case.
using CsvColumn = std::variant<std::int64_t, std::string>;

/// A column to read.
struct CsvField {
  CsvColumn column{};
  DType dtype = float32;
  /// A scalar that an empty cell gives. Without it, such a cell is an error.
  Tensor default_value{};
};

/// The rows of one file, one at a time.
class CsvReader {
 public:
  /// `is_every_column` says that the file must have no columns but `fields`.
  CsvReader(const Path& path, const CsvFormat& format, std::vector<CsvField> fields,
            bool is_every_column = false);
  ~CsvReader();
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;

  /// A scalar for each field, or nothing at the end.
  std::optional<Tensors> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A field for each of `columns`, or for every column, in the file's order. Each has the column's
/// name, the narrowest dtype that fits the first `rows` rows (all, without a count), and the
/// default 0 or "". Throws ValueError if names repeat or are missing.
std::vector<CsvField> infer_csv_fields(const Path& path, const CsvFormat& format,
                                       const std::vector<CsvColumn>& columns,
                                       std::optional<std::int64_t> rows);

struct DecodeCsvOptions {
  char delimiter = ',';
  bool use_quotes = true;
  std::string na_value{};
  /// Whether the records must have no columns but the fields.
  bool is_every_column = true;
};

/// Splits each string of `records` into `fields`, which are chosen by position, and returns a
/// tensor of that shape for each. A line says too little to work anything out, so numbers have a
/// decimal point and no marks between thousands.
Tensors decode_csv(const Tensor& records, const std::vector<CsvField>& fields,
                   const DecodeCsvOptions& options = {});

}  // namespace tideflow::io
