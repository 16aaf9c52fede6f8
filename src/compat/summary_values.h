// From a tensor's data to the values of a `Summary`, as TensorFlow 1 made them.
#pragma once

#include <cstdint>
#include <string>

#include "summary/point.h"
#include "tideflow/io/summary_proto.h"

namespace tideflow::v1::summary {

using tideflow::summary::Kind;
using tideflow::summary::Series;

/// `parts` are the data of one summary from the steps of a loop, or else just one.
io::Summary summarize(const Series& series, const Arrays& parts);

}  // namespace tideflow::v1::summary
