// Writing text into the cells of a CSV file.
#pragma once

#include <string>
#include <string_view>

namespace tideflow::io {

/// After an apostrophe if a spreadsheet would take it for a formula, which quotes do not prevent.
std::string inert_csv_text(std::string_view text);

/// In quotes if it holds a quote, a line break, `separator` or another of the usual separators.
std::string quoted_csv_cell(std::string_view cell, char separator = ',');

}  // namespace tideflow::io
