#include "tideflow/summary/summary.h"

#include <algorithm>

#include "compiler/observers.h"
#include "io/event.h"
#include "io/graph_def.h"
#include "runtime/apply.h"
#include "runtime/concrete.h"
#include "summary/settings.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"

namespace tideflow::summary {
namespace {

constexpr std::int64_t kMostBuckets = 100'000;

template <class E>
void require_form(bool holds, const Series& series, const TensorSpec& spec, std::string_view form) {
  if (!holds) fail<E>("summary", "\"{}\" must be {}, but is {}.", series.tag, form, spec);
}

void require_between(const Series& series, std::string_view name, std::int64_t value,
                     std::int64_t least, std::int64_t most) {
  if (value >= least && value <= most) return;
  fail<ValueError>("summary", "`{}` of \"{}\" must lie in [{}, {}], but is {}.", name, series.tag,
                   least, most, value);
}

/// Logs `prepare(data)`, which has the given dtype and rank of `data`.
void record_checked(const Series& series, const Tensor& data, DType dtype, const Tensor& step,
                    const std::function<Tensor()>& prepare) {
  check_series(series, {data.shape(), dtype});
  record(series, step, prepare);
}

}  // namespace

void check_series(const Series& series, const TensorSpec& spec) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
  const Shape& shape = spec.shape;
  const bool is_text = series.kind == Kind::text;
  require_form<DTypeError>((spec.dtype == DType::string) == is_text, series, spec,
                           is_text ? "strings" : "numeric");
  if (series.kind == Kind::scalar) {
    require_form<ShapeError>(shape.rank() == 0, series, spec, "a scalar, as from reduce_mean");
  } else if (series.kind == Kind::histogram) {
    require_between(series, "buckets", series.limit, 1, kMostBuckets);
  } else if (series.kind == Kind::image) {
    require_form<ShapeError>(shape.rank() == 4 && shape[3] <= 4, series, spec,
                             "[count, height, width, 1 to 4 channels]");
    require_form<DTypeError>(spec.dtype == uint8, series, spec, "uint8, or floats in [0, 1]");
    require_between(series, "max_outputs", series.limit, 0, kMost);
  } else if (series.kind == Kind::audio) {
    require_form<ShapeError>(shape.rank() == 3, series, spec, "[count, frames, channels]");
    require_form<DTypeError>(spec.dtype == float32, series, spec, "floats in [-1, 1]");
    require_between(series, "max_outputs", series.limit, 0, kMost);
    require_between(series, "sample_rate", series.sample_rate, 1, kMost);
  }
}

void scalar(std::string_view tag, const Tensor& value, const Tensor& step,
            std::string_view description) {
  record_checked({Kind::scalar, std::string(tag), std::string(description)}, value, value.dtype(),
                 step, [&] { return value; });
}

void histogram(std::string_view tag, const Tensor& values, const Tensor& step,
               const HistogramOptions& options) {
  record_checked({Kind::histogram, std::string(tag), options.description, options.buckets}, values,
                 values.dtype(), step,
                 [&] { return values.dtype() == boolean ? cast(values, uint8) : values; });
}

void image(std::string_view tag, const Tensor& images, const Tensor& step,
           const MediaOptions& options) {
  const bool is_real = is_floating(images.dtype());
  record_checked({Kind::image, std::string(tag), options.description, options.max_outputs}, images,
                 is_real ? uint8 : images.dtype(), step, [&] {
                   Tensor kept = images[Slice{0, options.max_outputs}];
                   if (!is_real) return kept;
                   return cast(minimum(where(kept > 0, kept, 0) * 255.5, 255), uint8);
                 });
}

void audio(std::string_view tag, const Tensor& clips, std::int64_t sample_rate, const Tensor& step,
           const MediaOptions& options) {
  record_checked(
      {Kind::audio, std::string(tag), options.description, options.max_outputs, sample_rate}, clips,
      is_floating(clips.dtype()) ? float32 : clips.dtype(), step,
      [&] { return cast(clips[Slice{0, options.max_outputs}], float32); });
}

void text(std::string_view tag, const Tensor& strings, const Tensor& step,
          std::string_view description) {
  record_checked({Kind::text, std::string(tag), std::string(description)}, strings, strings.dtype(),
                 step, [&] { return strings; });
}

void hparams(const Config& values, std::string_view trial_id) {
  constexpr std::string_view kOp = "summary.hparams";
  if (values.kind() != Nest::Kind::dict) {
    fail<DTypeError>(kOp, "it takes a dict, not {}.", to_string(values));
  }
  std::vector<std::string> names = values.keys();
  std::ranges::sort(names);
  io::HyperParameters plain;
  std::string described;
  for (const std::string& name : names) {
    const Nest& given = values.at(name);
    const Nest value = given.kind() == Nest::Kind::tensor ? plain_option(given.tensor()) : given;
    const Nest::Static& held = value.static_value();
    if (const auto* flag = std::get_if<bool>(&held)) {
      plain.emplace_back(name, *flag);
    } else if (const auto* words = std::get_if<std::string>(&held)) {
      plain.emplace_back(name, *words);
    } else if (const auto* integer = std::get_if<std::int64_t>(&held)) {
      plain.emplace_back(name, static_cast<double>(*integer));
    } else if (const auto* real = std::get_if<double>(&held)) {
      plain.emplace_back(name, *real);
    } else {
      fail<DTypeError>(kOp, "\"{}\" must be a number, a string or a bool, but is {}.", name,
                       to_string(value));
    }
    described += fmt::format("{}{}={}", described.empty() ? "" : ", ", name, to_string(value));
  }
  record_event(kOp, [&] {
    return io::encode_hparams_event(seconds_since_1970(), plain,
                                    trial_id.empty() ? described : trial_id);
  });
}

void graph(const Function& function, const Nest& arguments) {
  record_event("summary.graph", [&] {
    const auto concrete = FunctionAccess::trace_for(function, arguments);
    return io::encode_graph_event(
        seconds_since_1970(), io::encode_graph_def(compiler::keep_observers(
                                  concrete->program->graph(), [](const auto&) { return false; })));
  });
}

}  // namespace tideflow::summary
