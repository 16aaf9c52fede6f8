// What the commands print with.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace tideflow::cli {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

/// On one line. Numbers that are not finite become null, and bytes that are not UTF-8 U+FFFD.
std::string json_text(const Json& json);

/// Quoted if need be, and after an apostrophe if a spreadsheet would take it for a formula.
std::string csv_text(std::string_view text);

/// With control characters spelt out, so that a name in a file cannot steer the terminal.
std::string printable(std::string_view text);

/// In aligned columns.
void print_table(const std::vector<Row>& rows);

}  // namespace tideflow::cli
