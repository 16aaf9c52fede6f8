// Transformations of datasets that keep state from one element to the next. Their functions are
// treated as by `Dataset::map`.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tideflow/data/dataset.h"

namespace tideflow::data {

/// `function` maps a state and an element to the next state and an output. Gives the outputs.
Dataset scan(const Dataset& input, const Nest& initial_state, const ElementFunction& function);

/// The first of each value, among scalar integers or strings.
Dataset unique(const Dataset& input);

/// Leaves out the elements whose making throws one of the library's errors.
Dataset ignore_errors(const Dataset& input);

/// Gathers elements by the integer that `key` gives them. When `window_size` have one key, or at
/// the end, `reduce` gets the key and a dataset of them, and returns a dataset of what to give.
Dataset group_by_window(const Dataset& input, const ElementFunction& key,
                        const ElementFunction& reduce, std::int64_t window_size);

/// Padded batches of elements of similar `length`. Bucket i has the lengths below `boundaries[i]`,
/// and the last has the rest, so there is one more batch size than there are boundaries.
Dataset bucket_by_sequence_length(const Dataset& input, const ElementFunction& length,
                                  const Ints& boundaries, const Ints& batch_sizes,
                                  const PaddedBatchOptions& options = {});

}  // namespace tideflow::data
