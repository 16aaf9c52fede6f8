#include "output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "tideflow/io/csv_output.h"

namespace tideflow::cli {

std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string csv_text(std::string_view text) {
  return io::quoted_csv_cell(io::inert_csv_text(text));
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    shown +=
        byte < 0x80 && std::iscntrl(byte) != 0 ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown;
}

void print_table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], printable(row[i]).size());
  }
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      fmt::print("{:{}}  ", printable(row[i]), widths[i]);
    fmt::print("{}\n", printable(row.back()));
  }
}

}  // namespace tideflow::cli
