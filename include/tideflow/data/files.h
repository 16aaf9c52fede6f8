// Datasets that read files as they go, so the files may exceed memory. Several files are read one
// after another. Errors are those of the formats in `io/`, and come when the element is reached.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/data/dataset.h"
#include "tideflow/io/csv_table.h"

namespace tideflow::data {

using Paths = std::vector<io::Path>;

/// The files that each shell pattern matches, sorted. A path that exists stands for itself, even if
/// it has brackets in it. Throws NotFoundError if a pattern matches nothing.
Paths matching_paths(const Paths& patterns);

/// String scalars, without line ends.
Dataset text_lines(const Paths& paths, const io::TextOptions& options = {});

/// String scalars. See `io::parse_example` for what they usually hold.
Dataset tfrecords(const Paths& paths, io::Compression compression = io::Compression::none);

struct FixedLengthOptions {
  /// What comes before and after the records of each file.
  std::int64_t header_bytes = 0;
  std::int64_t footer_bytes = 0;
  io::Compression compression = io::Compression::none;
};

/// String scalars of `record_bytes` each. A part of a record throws DataLossError.
Dataset fixed_length_records(const Paths& paths, std::int64_t record_bytes,
                             const FixedLengthOptions& options = {});

/// The rows of an array. It reads the file's header now.
Dataset stream_npy(const io::Path& path);
/// Dicts of one row of each of the named arrays, or of all. Their first sizes must be equal.
Dataset stream_npz(const io::Path& path, const std::vector<std::string>& names = {});

struct CsvStream {
  /// Lists of a vector of features and a label, or without a label the features alone.
  Dataset rows;
  /// As in `io::CsvTable`.
  std::vector<std::string> columns;
  std::vector<std::string> classes;
};

/// The table that `io::read_csv` gives, by rows. It reads the file's header now.
CsvStream stream_csv(const io::Path& path, const io::CsvTableOptions& options = {});

/// Lists of a scalar for each field. See `io::CsvReader`.
Dataset csv_records(const Paths& paths, const std::vector<io::CsvField>& fields,
                    const io::CsvFormat& format = {}, bool is_every_column = false);

struct CsvBatchOptions {
  std::int64_t batch_size = 32;
  /// By default, all.
  std::vector<io::CsvColumn> columns{};
  std::optional<std::string> label{};
  /// The dtype and the default of each chosen column, in the file's order. Without them, those are
  /// inferred from this many rows of the first file, or from all.
  std::vector<io::CsvField> types{};
  std::optional<std::int64_t> rows_for_inference = 100;
  /// Without a count it repeats for ever, and every batch is full.
  std::optional<std::int64_t> epochs{};
  bool shuffle = true;
  std::int64_t shuffle_buffer_size = 10'000;
  std::optional<std::int64_t> seed{};
  io::CsvFormat format{};
};

/// Batches as dicts from the names of columns to vectors, or lists of such a dict and the labels.
/// This is TensorFlow's `make_csv_dataset`.
Dataset csv_batches(const Paths& paths, const CsvBatchOptions& options);

}  // namespace tideflow::data
