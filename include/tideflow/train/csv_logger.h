#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tideflow/runtime/config.h"
#include "tideflow/train/callback.h"

namespace tideflow {

struct CSVLoggerOptions {
  std::string filename{};
  /// One character.
  std::string separator = ",";
  /// Adds to the file, under its own columns, instead of emptying it as `fit` begins.
  bool append = false;

  Fields fields();
};

/// Writes a row for each epoch: "epoch", and then the logs in the order of their names. A value
/// that an epoch lacks is "NA", and one that appears later gets a new column at the right. Text
/// that a spreadsheet would take for a formula is written after an apostrophe.
///
/// The file is open only while a row is written. As `fit` begins it throws FileError if the file
/// cannot be written, and DataLossError if it is to add to one that is no such log.
class CSVLogger : public Callback {
 public:
  using Options = CSVLoggerOptions;

  /// Throws ValueError for an empty name or an unfit separator.
  explicit CSVLogger(Options options);

  void on_train_begin(Logs& logs) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  bool wants_batch_logs(Phase /*phase*/) const override { return false; }
  Turn turn(const Logs& /*logs*/) const override { return Turn::last; }
  Config config() const override { return config_of(options_); }

 private:
  using Row = std::vector<std::string>;

  std::vector<Row> read_rows() const;
  std::string as_line(const Row& row) const;
  void write(const std::string& text, bool keeps_contents) const;
  void add_columns(const Row& names);

  Options options_;
  /// As the file's header has them.
  Row columns_;
};

}  // namespace tideflow
