// Keras's ways to cut data up: windows over a series, and a left and a right part.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <variant>

#include "tideflow/data/dataset.h"

namespace tideflow::data {

struct TimeseriesOptions {
  std::int64_t sequence_length = 0;
  /// Between the starts of windows.
  std::int64_t sequence_stride = 1;
  /// Between the rows of one window.
  std::int64_t sampling_rate = 1;
  /// Without one, windows come singly.
  std::optional<std::int64_t> batch_size = 128;
  bool shuffle = false;
  std::optional<std::int64_t> seed{};
  /// The rows that are used.
  std::int64_t start_index = 0;
  std::optional<std::int64_t> end_index{};
};

/// Sliding windows over the rows of `series`. If there are `targets`, each comes in a list with the
/// row of those at which it starts. Throws ValueError for an option out of range.
Dataset timeseries_dataset_from_array(const Tensor& series, const Tensor& targets,
                                      const TimeseriesOptions& options);

struct SplitOptions {
  /// A count, or a share of all.
  using Size = std::variant<std::int64_t, double>;

  /// One that is left out takes the rest.
  std::optional<Size> left_size{};
  std::optional<Size> right_size{};
  bool shuffle = false;
  std::optional<std::int64_t> seed{};
};

/// The first and the last elements, which are read into memory. Throws ValueError if either part
/// would be empty, or they would overlap.
std::pair<Dataset, Dataset> split_dataset(const Dataset& input, const SplitOptions& options);

}  // namespace tideflow::data
