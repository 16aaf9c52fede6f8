// A CSV file of numbers as features and labels.
//
//     const io::CsvTable table = io::read_csv("churn.csv", {.label = "left"});
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tideflow/io/csv.h"

namespace tideflow::io {

struct CsvTableOptions {
  std::optional<CsvColumn> label{};
  /// The features, in this order. By default, all but the label and unnamed row numbers.
  std::vector<CsvColumn> columns{};
  /// What an empty feature gives: in any column, and in particular columns, the label's included.
  std::optional<double> default_value{};
  std::map<CsvColumn, double> defaults{};
  DType dtype = float32;
  /// By default, `dtype`.
  std::optional<DType> label_dtype{};
  /// The texts that labels 0, 1, ... stand for, in any letter case. By default, a label column that
  /// holds text has its distinct values, sorted.
  std::vector<std::string> classes{};
  CsvFormat format{};
};

struct CsvTable {
  /// [rows, columns]. In a column of yes and no, or of true and false, those are 1 and 0.
  Tensor features;
  /// [rows], or undefined without a label.
  Tensor labels;
  /// The names of the features. Empty if the file has none.
  std::vector<std::string> columns;
  /// Empty unless the labels are text.
  std::vector<std::string> classes;
};

/// The whole table. Throws ValueError if it has no rows, and as `csv.h` says.
CsvTable read_csv(const Path& path, const CsvTableOptions& options = {});

/// The same table, some rows at a time.
class CsvTableReader {
 public:
  /// For text labels without `classes`, it first reads the file through to find them.
  CsvTableReader(const Path& path, const CsvTableOptions& options);
  ~CsvTableReader();
  CsvTableReader(const CsvTableReader&) = delete;
  CsvTableReader& operator=(const CsvTableReader&) = delete;

  const std::vector<std::string>& columns() const;
  const std::vector<std::string>& classes() const;

  /// The features and the labels of the next `rows` rows, and of fewer only at the end.
  std::pair<Tensor, Tensor> read(std::int64_t rows);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tideflow::io
