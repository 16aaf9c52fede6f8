// TensorBoard's `Event` messages, serialised. Times are in seconds since 1970.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tideflow/core/array.h"

namespace tideflow::io {

/// What every summary's event says.
struct SummaryHead {
  double time = 0;
  std::int64_t step = 0;
  std::string_view tag;
  /// Markdown.
  std::string_view description;
};

/// The first event of every file.
std::string encode_version_event(double time);
/// Says that a launch begins at `step`, and so voids what earlier launches logged from there on.
std::string encode_start_event(double time, std::int64_t step);
std::string encode_graph_event(double time, std::string_view graph_def);
/// `summary` is a serialised `Summary`.
std::string encode_summary_event(double time, std::int64_t step, std::string_view summary);

std::string encode_scalar_event(const SummaryHead& head, float value);
/// `plugin` is "histograms", "images", "audio" or "text", and decides what `tensor` must be.
std::string encode_tensor_event(const SummaryHead& head, std::string_view plugin,
                                const Array& tensor);

using HyperParameters =
    std::vector<std::pair<std::string, std::variant<bool, double, std::string>>>;
/// Runs with the same `group` are shown as repetitions of one trial.
std::string encode_hparams_event(double time, const HyperParameters& values,
                                 std::string_view group);

}  // namespace tideflow::io
