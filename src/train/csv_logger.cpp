#include "tideflow/train/csv_logger.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "core/chief.h"
#include "io/csv_rows.h"
#include "tideflow/core/error.h"
#include "tideflow/io/csv_output.h"
#include "tideflow/io/file.h"

namespace tideflow {
namespace {

constexpr const char* kAbsentCell = "NA";

std::string as_log_cell(const Nest& value) {
  if (value.is_none()) return kAbsentCell;
  if (value.kind() == Nest::Kind::tensor && is_numeric(value.tensor().dtype())) {
    return fmt::format("[{}]", fmt::join(value.tensor().to_vector<double>(), ", "));
  }
  if (const std::optional<double> number = logged_number(value)) return fmt::format("{}", *number);
  const auto* text = std::get_if<std::string>(&value.static_value());
  return io::inert_csv_text(text != nullptr ? *text : to_string(value));
}

/// The logs' names in order. As in Keras, a first epoch with no validation leaves room for it.
std::vector<std::string> first_log_columns(std::vector<std::string> names) {
  const std::vector<std::string> own = names;
  const auto is_validation = [](const std::string& name) { return name.starts_with("val_"); };
  if (std::none_of(own.begin(), own.end(), is_validation)) {
    for (const std::string& name : own) names.push_back("val_" + name);
  }
  names.insert(names.begin(), "epoch");
  return names;
}

}  // namespace

Fields CSVLoggerOptions::fields() {
  return {required("filename", filename), {"separator", separator}, {"append", append}};
}

CSVLogger::CSVLogger(Options options) : options_(std::move(options)) {
  if (options_.filename.empty()) throw ValueError("CSVLogger needs a `filename`.");
  const std::string& separator = options_.separator;
  if (separator.size() != 1 || separator.find_first_of("\"\r\n") != std::string::npos) {
    throw ValueError(fmt::format(
        "CSVLogger: `separator` must be one character, and no quote or line break, but is \"{}\".",
        separator));
  }
}

void CSVLogger::on_train_begin(Logs& /*logs*/) {
  if (!is_chief_process()) return;
  columns_.clear();
  const io::Path folder = io::Path(options_.filename).parent_path();
  if (!folder.empty()) io::make_directories(folder);
  write("", options_.append);
  if (!options_.append) return;
  const std::vector<Row> rows = read_rows();
  if (rows.empty()) return;
  if (std::find(rows[0].begin(), rows[0].end(), "epoch") == rows[0].end()) {
    throw DataLossError(fmt::format(
        "CSVLogger cannot add to {}: split at \"{}\", its first row has no column \"epoch\".",
        options_.filename, options_.separator));
  }
  columns_ = rows[0];
  if (!io::read_file(options_.filename).ends_with('\n')) write("\r\n", /*keeps_contents=*/true);
}

void CSVLogger::on_epoch_end(std::int64_t epoch, Logs& logs) {
  if (!is_chief_process()) return;
  Row unknown;
  Logs cells;
  cells.set("epoch", Nest::of(epoch));
  for (const auto& [name, value] : logs) {
    const std::string column = io::inert_csv_text(name);
    cells.set(column, value);
    const bool is_known = std::find(columns_.begin(), columns_.end(), column) != columns_.end();
    if (!is_known && column != "epoch") unknown.push_back(column);
  }
  std::sort(unknown.begin(), unknown.end());
  if (columns_.empty()) {
    columns_ = first_log_columns(std::move(unknown));
    write(as_line(columns_), /*keeps_contents=*/true);
  } else if (!unknown.empty()) {
    add_columns(unknown);
  }

  Row row;
  for (const std::string& column : columns_) {
    const Nest* value = cells.find(column);
    row.push_back(value != nullptr ? as_log_cell(*value) : kAbsentCell);
  }
  write(as_line(row), /*keeps_contents=*/true);
}

void CSVLogger::add_columns(const Row& names) {
  std::vector<Row> rows = read_rows();
  columns_.insert(columns_.end(), names.begin(), names.end());
  std::string text = as_line(columns_);
  for (std::size_t i = 1; i < rows.size(); ++i) {
    rows[i].resize(std::max(rows[i].size(), columns_.size()), kAbsentCell);
    text += as_line(rows[i]);
  }
  // All at once, so that a crash cannot lose the earlier rows.
  io::write_atomically(std::filesystem::canonical(options_.filename),
                       [&](io::OutputFile& file) { file.write(text); });
}

std::vector<CSVLogger::Row> CSVLogger::read_rows() const {
  io::CsvRows file(io::ByteStream(options_.filename),
                   {.delimiter = options_.separator[0], .trims = false}, options_.filename);
  std::vector<Row> rows;
  for (io::CsvRow row; file.next(row);) {
    if (!row.flaw.empty()) {
      throw DataLossError(fmt::format("CSVLogger cannot add to {}: on line {}, {}.",
                                      options_.filename, row.line, row.flaw));
    }
    if (!row.is_empty_line) rows.push_back(row.cells);
  }
  return rows;
}

std::string CSVLogger::as_line(const Row& row) const {
  Row cells;
  for (const std::string& cell : row)
    cells.push_back(io::quoted_csv_cell(cell, options_.separator[0]));
  return fmt::format("{}\r\n", fmt::join(cells, options_.separator));
}

void CSVLogger::write(const std::string& text, bool keeps_contents) const {
  std::ofstream file(options_.filename,
                     std::ios::binary | (keeps_contents ? std::ios::app : std::ios::trunc));
  if (file << text << std::flush) return;
  throw FileError(fmt::format("CSVLogger cannot write {}: {}.", options_.filename,
                              std::generic_category().message(errno)));
}

}  // namespace tideflow
