// What the files that bind the methods of `tf.data.Dataset` share.
#pragma once

#include "dataset_callbacks.h"

namespace tideflow::python {

using DatasetClass = nb::class_<PythonDataset>;
using Pipeline = const PythonDataset&;
using Count = Like<std::int64_t>;
/// `name`, `num_parallel_calls` and `deterministic`, which change no result.
using Hint = nb::handle;

inline auto name_hint() { return "name"_a = nb::none(); }

/// From the arguments of `padded_batch`.
data::PaddedBatchOptions padding_for(const data::Dataset& dataset, nb::handle shapes,
                                     nb::handle values, bool drop_remainder);

void def_dataset_regroupings(DatasetClass& type);

}  // namespace tideflow::python
