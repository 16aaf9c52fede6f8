// Logs that TensorBoard reads.
//
// Each function logs under `tag` after the name scope. It works eagerly and in compiled functions,
// inside layers, loops and branches, and never changes what the program computes. With no writer
// there is one warning. Each throws ValueError if there is neither a `step` nor a default step, and
// ShapeError or DTypeError for data of another form than it names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tideflow/runtime/config.h"
#include "tideflow/runtime/function.h"
#include "tideflow/summary/writer.h"

namespace tideflow::summary {

/// A number, as float32. Several for one tag and step give their mean. `description` is Markdown.
void scalar(std::string_view tag, const Tensor& value, const Tensor& step = {},
            std::string_view description = {});

struct HistogramOptions {
  std::int64_t buckets = 30;
  std::string description{};
};
/// Numbers in any shape. Several for one tag and step give one histogram. Those that are not finite
/// are left out, with a warning.
void histogram(std::string_view tag, const Tensor& values, const Tensor& step = {},
               const HistogramOptions& options = {});

struct MediaOptions {
  /// How many of the images or clips of a step are kept.
  std::int64_t max_outputs = 3;
  std::string description{};
};
/// [count, height, width, 1 to 4 channels], of uint8 or of floats in [0, 1].
void image(std::string_view tag, const Tensor& images, const Tensor& step = {},
           const MediaOptions& options = {});
/// [count, frames, channels], of floats in [-1, 1].
void audio(std::string_view tag, const Tensor& clips, std::int64_t sample_rate,
           const Tensor& step = {}, const MediaOptions& options = {});

/// Markdown. A vector or a matrix of strings is shown as a table, as are several for one step.
void text(std::string_view tag, const Tensor& strings, const Tensor& step = {},
          std::string_view description = {});

/// The settings of this run, as a dict of numbers, strings and bools, for TensorBoard to show
/// beside its scalars. Runs of one `trial_id` count as repetitions; by default, those with equal
/// values.
void hparams(const Config& values, std::string_view trial_id = {});

/// The graph of a function for these arguments, which it traces but does not run. TensorBoard shows
/// the last one of a run.
void graph(const Function& function, const Nest& arguments);

}  // namespace tideflow::summary
