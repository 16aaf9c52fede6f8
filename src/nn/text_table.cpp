#include "nn/text_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <string_view>

namespace tideflow {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

std::size_t character_count(std::string_view text) {
  return std::count_if(text.begin(), text.end(), starts_character);
}

/// Breaks at spaces where it can.
std::vector<std::string> wrapped_lines(const std::string& text, std::size_t width) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string rest; std::getline(stream, rest); lines.push_back(rest)) {
    while (character_count(rest) > width) {
      std::size_t end = 0;
      for (std::size_t count = 0; count < width || !starts_character(rest[end]); ++end) {
        count += starts_character(rest[end]) ? 1 : 0;
      }
      const std::size_t space = rest.rfind(' ', end);
      const bool is_between_words = space != std::string::npos && space > 0;
      lines.push_back(rest.substr(0, is_between_words ? space : end));
      rest.erase(0, is_between_words ? space + 1 : end);
    }
  }
  return lines;
}

std::string rule_across(const std::vector<std::size_t>& widths, const char* left,
                        const char* middle, const char* right) {
  std::vector<std::string> spans;
  spans.reserve(widths.size());
  for (const std::size_t width : widths) spans.push_back(fmt::format("{:─<{}}", "", width + 2));
  return fmt::format("{}{}{}\n", left, fmt::join(spans, middle), right);
}

}  // namespace

std::vector<std::size_t> TextTable::natural_widths() const {
  std::vector<std::size_t> widths(rows[0].size(), 1);
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      for (const std::string& line : wrapped_lines(row[column], std::string::npos)) {
        widths[column] = std::max(widths[column], character_count(line));
      }
    }
  }
  return widths;
}

std::string TextTable::draw(const std::vector<std::size_t>& widths) const {
  std::string text;
  for (const Row& row : rows) {
    text += text.empty() ? rule_across(widths, "┌", "┬", "┐") : rule_across(widths, "├", "┼", "┤");
    std::vector<std::vector<std::string>> cells;
    std::size_t height = 1;
    for (const std::size_t width : widths) {
      cells.push_back(wrapped_lines(row[cells.size()], width));
      height = std::max(height, cells.back().size());
    }
    for (std::size_t line = 0; line < height; ++line) {
      for (std::size_t column = 0; column < widths.size(); ++column) {
        const std::string content = line < cells[column].size() ? cells[column][line] : "";
        const std::string gap(widths[column] - character_count(content), ' ');
        text += fmt::format("│ {} ", column == number_column ? gap + content : content + gap);
      }
      text += "│\n";
    }
  }
  return text + rule_across(widths, "└", "┴", "┘");
}

}  // namespace tideflow
