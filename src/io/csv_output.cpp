#include "tideflow/io/csv_output.h"

namespace tideflow::io {

std::string inert_csv_text(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool is_formula = first != std::string_view::npos && text.find_first_of("=+-@") == first;
  return (is_formula ? "'" : "") + std::string(text);
}

std::string quoted_csv_cell(std::string_view cell, char separator) {
  // A spreadsheet may split at any of the usual separators, whichever the file has.
  const std::string special = std::string("\"\r\n,;\t") + separator;
  if (cell.find_first_of(special) == std::string_view::npos) return std::string(cell);
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace tideflow::io
