#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "graph/attrs.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// The next key of the stream whose state is "variable" or, without that, of whichever stream is
/// current when the graph runs. "seed" is an op's own. A saved graph keeps the recipe.
Tensor take_random_key(const graph::Attrs& recipe);

/// What draws outside any `RandomScope` take their keys from. Each thread has its own.
struct DefaultStreams;
std::shared_ptr<DefaultStreams> make_default_streams(std::optional<std::int64_t> seed);
/// While this is set, it stands in for the thread's own. Threads may share one.
std::shared_ptr<DefaultStreams>& borrowed_streams();

}  // namespace tideflow
