// One dataset from the elements of several, whose structures, dtypes and ranks must agree.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tideflow/data/dataset.h"

namespace tideflow::data {

/// For each integer of `choices`, the next element of that dataset. One that has run out ends the
/// pass, or without `stops_on_empty` is passed over.
Dataset choose_from_datasets(const std::vector<Dataset>& datasets, const Dataset& choices,
                             bool stops_on_empty = true);

struct SamplingOptions {
  /// In proportion to how often each dataset is drawn. By default they are equal.
  std::vector<double> weights{};
  std::optional<std::int64_t> seed{};
  bool stops_on_empty = false;
  bool rerandomize_each_iteration = false;
};

/// The same with random choices.
Dataset sample_from_datasets(const std::vector<Dataset>& datasets,
                             const SamplingOptions& options = {});

}  // namespace tideflow::data
