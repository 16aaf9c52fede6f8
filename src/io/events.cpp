#include "tideflow/io/events.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <protozero/pbf_message.hpp>
#include <utility>

#include "io/bytes.h"
#include "io/event_fields.h"
#include "io/tensor_encoding.h"
#include "tideflow/core/error.h"
#include "tideflow/io/summary_proto.h"
#include "tideflow/io/tfrecord.h"

namespace tideflow::io {
namespace {

using enum protozero::pbf_wire_type;
using protozero::tag_and_type;

/// Of a `TensorProto` with one float, in any of the three fields that may hold it.
std::optional<double> only_number(protozero::pbf_reader tensor) {
  std::int32_t dtype = 0;
  std::optional<double> number;
  protozero::data_view bytes;
  while (tensor.next()) {
    switch (tensor.tag_and_type()) {
      case tag_and_type(1, varint): dtype = tensor.get_enum(); break;
      case tag_and_type(4, length_delimited):
      case tag_and_type(5, length_delimited):
      case tag_and_type(6, length_delimited): bytes = tensor.get_view(); break;
      case tag_and_type(5, fixed32): number = tensor.get_float(); break;
      case tag_and_type(6, fixed64): number = tensor.get_double(); break;
      default: tensor.skip();
    }
  }
  if (dtype == proto_dtype(float32) && bytes.size() == 4) return number_at<float>(bytes.data());
  if (dtype == proto_dtype(float64) && bytes.size() == 8) return number_at<double>(bytes.data());
  return number;
}

LoggedPoint decode_point(protozero::pbf_message<event_fields::Value> entry) {
  using Field = event_fields::Value;
  LoggedPoint point;
  while (entry.next()) {
    if (entry.tag() == Field::image) point.kind = "images";
    if (entry.tag() == Field::histo) point.kind = "histograms";
    if (entry.tag() == Field::audio) point.kind = "audio";
    switch (entry.tag_and_type()) {
      case tag_and_type(Field::tag, length_delimited): point.tag = entry.get_string(); break;
      case tag_and_type(Field::simple_value, fixed32):
        point.kind = "scalars";
        point.value = entry.get_float();
        break;
      case tag_and_type(Field::tensor, length_delimited):
        point.value = only_number(entry.get_message());
        break;
      case tag_and_type(Field::metadata, length_delimited):
        if (std::string name = event_fields::plugin_named_in(entry.get_message()); !name.empty()) {
          point.kind = std::move(name);
        }
        break;
      default: entry.skip();
    }
  }
  return point;
}

/// Nothing if the record is a message of another kind.
std::optional<std::vector<LoggedPoint>> decode_event(const std::string& record) {
  using Field = event_fields::Event;
  std::vector<LoggedPoint> points;
  std::optional<double> time;
  std::int64_t step = 0;
  for (protozero::pbf_message<Field> event(record); event.next();) {
    if (event.tag() == Field::graph_def) points.push_back({.kind = "graph"});
    switch (event.tag_and_type()) {
      case tag_and_type(Field::wall_time, length_delimited): return std::nullopt;
      case tag_and_type(Field::wall_time, fixed64): time = event.get_double(); break;
      case tag_and_type(Field::step, varint): step = event.get_int64(); break;
      case tag_and_type(Field::summary, length_delimited):
        for (protozero::pbf_message<event_fields::Summary> summary = event.get_message();
             summary.next(event_fields::Summary::value, length_delimited);) {
          points.push_back(decode_point(summary.get_message()));
        }
        break;
      default: event.skip();
    }
  }
  for (LoggedPoint& point : points) {
    point.time = time.value_or(0);
    point.step = step;
  }
  return points;
}

std::optional<std::string> next_whole_record(TFRecordReader& reader, const Path& file) {
  try {
    return reader.next();
  } catch (const DataLossError&) {
    if (!reader.is_torn()) throw;
    warn(fmt::format("\"{}\" is cut short in its last record, which is left out.", file.string()));
    return std::nullopt;
  }
}

std::vector<Path> event_files_in(const Path& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return {path};
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(
           path, std::filesystem::directory_options::skip_permission_denied, error)) {
    const bool is_named_so = entry.path().filename().string().find("tfevents") != std::string::npos;
    if (is_named_so && entry.is_regular_file(error)) files.push_back(entry.path());
  }
  if (files.empty()) throw NotFoundError(fmt::format("\"{}\" holds no event file.", path.string()));
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<SummaryEvent> read_summary_events(const Path& file) {
  using Field = event_fields::Event;
  TFRecordReader reader(file);
  std::vector<SummaryEvent> events;
  while (const std::optional<std::string> record = next_whole_record(reader, file)) {
    SummaryEvent& made = events.emplace_back();
    try {
      for (protozero::pbf_message<Field> event(*record); event.next();) {
        switch (event.tag_and_type()) {
          case tag_and_type(Field::wall_time, fixed64): made.wall_time = event.get_double(); break;
          case tag_and_type(Field::step, varint): made.step = event.get_int64(); break;
          case tag_and_type(Field::summary, length_delimited):
            made.summary = Summary::parse(event.get_bytes());
            break;
          default: event.skip();
        }
      }
    } catch (const std::exception&) {
      throw DataLossError(fmt::format("\"{}\" is not an event file.", file.string()));
    }
  }
  return events;
}

std::vector<LoggedPoint> read_events(const Path& file) {
  TFRecordReader reader(file);
  std::vector<LoggedPoint> points;
  // Only a tag's first point need say what it is.
  std::map<std::string, std::string> kinds;
  while (const std::optional<std::string> record = next_whole_record(reader, file)) {
    std::optional<std::vector<LoggedPoint>> decoded;
    try {
      decoded = decode_event(*record);
    } catch (const protozero::exception&) {
      decoded.reset();
    }
    if (!decoded) {
      throw DataLossError(
          fmt::format("Cannot read \"{}\" as events: it holds other records.", file.string()));
    }
    for (LoggedPoint& point : *decoded) {
      point.kind = kinds.try_emplace(point.tag, point.kind).first->second;
      if (point.kind != "scalars") point.value.reset();
      points.push_back(std::move(point));
    }
  }
  return points;
}

std::vector<ScalarSeries> read_scalars(const Path& path) {
  std::map<std::pair<std::string, std::string>, std::vector<LoggedPoint>> by_name;
  for (const Path& file : event_files_in(path)) {
    const std::string run =
        file == path ? "." : file.lexically_relative(path).parent_path().string();
    for (LoggedPoint& point : read_events(file)) {
      if (!point.value) continue;
      std::vector<LoggedPoint>& points = by_name[{run.empty() ? "." : run, point.tag}];
      while (!points.empty() && points.back().step >= point.step) points.pop_back();
      points.push_back(std::move(point));
    }
  }
  std::vector<ScalarSeries> series;
  series.reserve(by_name.size());
  for (auto& [name, points] : by_name)
    series.push_back({name.first, name.second, std::move(points)});
  return series;
}

}  // namespace tideflow::io
