// The thread's settings, and how a summary finds those that hold for it.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "graph/resources.h"
#include "summary/point.h"
#include "tideflow/summary/writer.h"

namespace tideflow::summary {

struct Settings {
  /// The group's writer, or else the default one.
  const std::optional<Writer>& target() const {
    return group && group->options().writer ? group->options().writer : writer;
  }

  std::optional<Writer> writer;
  Step step;
  RecordIf::Condition condition;
  std::optional<Group> group;
};

/// What was set outside all traces. A graph looks these up each time that it runs.
Settings& ambient_settings();
/// What the code being traced has set, which belongs to its graph and takes precedence.
Settings& traced_settings();
/// The one of those two that a scope changes now.
Settings& present_settings();

/// Throws unless the series can take values of this spec.
void check_series(const Series& series, const TensorSpec& spec);

/// Makes the point for a value, or nothing.
using MakePoint = std::function<std::optional<Point>(const Array& value, std::int64_t step)>;

/// Logs now or, while tracing, each time that the graph runs. `series` has the tag that the user
/// gave. `value` is called only if the summary may be recorded. Without `make`, the graph can be
/// saved.
void record(Series series, const Tensor& step, const std::function<Tensor()>& value,
            MakePoint make = {});

/// Logs an event that belongs to no step. Throws StateError while tracing.
void record_event(std::string_view name, const std::function<std::string()>& encode);

/// Has a graph flush this writer, or else its caller's.
void flush_when_run(const std::optional<Writer>& writer);

/// For loaders: calls one of this folder's host functions, by its name and recipe. False if there
/// is none of that name.
bool call_from_recipe(std::string_view name, const graph::Attrs& recipe, const Tensors& arguments);

}  // namespace tideflow::summary
