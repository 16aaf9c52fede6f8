#include "io/csv_rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

constexpr std::size_t kLargestRow = 1 << 26;
/// A quote that is never closed would otherwise take the rest of the file for one long row.
constexpr std::size_t kLargestQuotedCell = kLargestRow / 2;

}  // namespace

std::size_t CsvRow::extent() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

bool CsvRows::next(CsvRow& row) {
  if (peek() == kEnd) return false;
  row.line = line_;
  row.cells.clear();
  row.flaw = {};
  row_bytes_ = 0;
  bool has_quotes = false;
  while (true) {
    count_in_row(sizeof(std::string));
    std::string& cell = row.cells.emplace_back();
    while (dialect_.trims && (peek() == ' ' || (peek() == '\t' && dialect_.delimiter != '\t'))) {
      text_.consume(1);
    }
    if (dialect_.use_quotes && peek() == '"') {
      has_quotes = true;
      take_quoted(row);
    } else {
      take_until(dialect_.delimiter, cell);
      const std::string_view kept = dialect_.trims ? trimmed(cell) : cell;
      if (kept.size() < cell.size()) cell = std::string(kept);
    }
    if (take_line_end() || peek() == kEnd) break;
    text_.consume(1);
  }
  row.bytes = row_bytes_;
  row.is_empty_line = !has_quotes && row.cells.size() == 1 && row.cells[0].empty();
  return true;
}

void CsvRows::skip_lines(std::int64_t count) {
  for (; count > 0 && peek() != kEnd; --count) {
    row_bytes_ = 0;
    std::string ignored;
    take_until('\n', ignored);
    take_line_end();
  }
}

bool CsvRows::take_line_end() {
  const int first = peek();
  if (first != '\r' && first != '\n') return false;
  text_.consume(1);
  if (first == '\r' && peek() == '\n') text_.consume(1);
  ++line_;
  return true;
}

void CsvRows::take_until(char stop, std::string& cell) {
  for (std::string_view chunk; !(chunk = text_.peek()).empty();) {
    const auto* end = std::find_if(chunk.begin(), chunk.end(), [stop](char byte) {
      return byte == stop || byte == '\n' || byte == '\r';
    });
    count_in_row(end - chunk.begin());
    cell.append(chunk.begin(), end);
    text_.consume(end - chunk.begin());
    if (end != chunk.end()) return;
  }
}

void CsvRows::take_quoted(CsvRow& row) {
  const auto note = [&](std::string_view flaw) {
    if (!row.flaw.empty()) return;
    row.flaw = flaw;
    row.flawed_cell = row.cells.size() - 1;
  };
  std::string& cell = row.cells.back();
  text_.consume(1);
  while (true) {
    take_until('"', cell);
    if (peek() == kEnd || (peek() != '"' && cell.size() > kLargestQuotedCell)) {
      note("a quote opens here and is never closed");
      return;
    }
    if (take_line_end()) {
      cell += '\n';
      continue;
    }
    text_.consume(1);
    if (peek() != '"') break;
    count_in_row(1);
    cell += '"';
    text_.consume(1);
  }
  std::string after;
  take_until(dialect_.delimiter, after);
  if (!trimmed(after).empty()) note("text follows the closing quote");
}

void CsvRows::count_in_row(std::size_t bytes) {
  row_bytes_ += bytes;
  if (row_bytes_ <= kLargestRow) return;
  throw ValueError(fmt::format("{}, line {}: the row takes more than {} MB of memory.", source_,
                               line_, kLargestRow >> 20U));
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  while (!text.empty()) {
    if (text.front() == ' ' || text.front() == '\t') {
      text.remove_prefix(1);
    } else if (text.back() == ' ' || text.back() == '\t') {
      text.remove_suffix(1);
    } else if (text.starts_with(kNoBreakSpace)) {
      text.remove_prefix(kNoBreakSpace.size());
    } else if (text.ends_with(kNoBreakSpace)) {
      text.remove_suffix(kNoBreakSpace.size());
    } else {
      break;
    }
  }
  return text;
}

std::string shown(std::string_view cell) {
  constexpr std::size_t kLongest = 60;
  std::string text(cell.substr(0, kLongest));
  std::replace_if(text.begin(), text.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
  return '"' + text + (cell.size() > kLongest ? "...\"" : "\"");
}

}  // namespace tideflow::io
