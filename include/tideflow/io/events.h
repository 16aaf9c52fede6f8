// Reading TensorBoard's event files, whichever program wrote them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/io/file.h"

namespace tideflow::io {

struct LoggedPoint {
  /// Empty for a graph.
  std::string tag;
  /// "graph", or the name of a plugin: "scalars", "histograms", "images", "audio", "text" and so
  /// on.
  std::string kind;
  std::int64_t step = 0;
  /// In seconds since 1970.
  double time = 0;
  /// Of a scalar.
  std::optional<double> value{};
};

/// All points of one file, in its order. A torn last record gives only a warning, since a writer
/// may be at work or have been killed. Other damage throws DataLossError.
std::vector<LoggedPoint> read_events(const Path& file);

struct ScalarSeries {
  /// The folder of its files, from the folder that was given: "train", or ".".
  std::string run;
  std::string tag;
  std::vector<LoggedPoint> points;
};

/// The scalars in a file, or in and below a folder, by run and tag. As in TensorBoard, a point
/// replaces those that were logged before it for its step or a later one. Throws NotFoundError if
/// there is no event file.
std::vector<ScalarSeries> read_scalars(const Path& path);

}  // namespace tideflow::io
