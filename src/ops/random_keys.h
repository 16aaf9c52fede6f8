#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "graph/attrs.h"
#include "tideflow/ops/random.h"

namespace tideflow {

/// A key, and then a replica's first row and its count of rows.
inline const TensorSpec kKeyWithRows{{2, 2}, int64};

/// The next key of the stream whose state is "variable" or, without that, of whichever stream is
/// current when the graph runs. "seed" is an op's own. With "rows" it is a
/// `kKeyWithRows`. A saved graph keeps the recipe.
Tensor take_random_key(const graph::Attrs& recipe);

/// One number from `source`, now, to seed something else with.
std::int64_t draw_seed(const RandomSource& source = {});

/// What draws outside any `RandomScope` take their keys from. Each thread has its own.
struct DefaultStreams;
std::shared_ptr<DefaultStreams> make_default_streams(std::optional<std::int64_t> seed);
/// While this is set, it stands in for the thread's own. Threads may share one.
std::shared_ptr<DefaultStreams>& borrowed_streams();

/// All that the thread which made it draws from, for the threads of its replicas.
class CurrentStreams {
 public:
  CurrentStreams();
  /// For a new thread, which must end before any scope of the first does.
  void adopt() const;

 private:
  const RandomScope* scope_;
  std::shared_ptr<DefaultStreams> defaults_;
};

}  // namespace tideflow
