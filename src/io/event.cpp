#include "io/event.h"

#include <protozero/pbf_builder.hpp>

#include "io/event_fields.h"
#include "io/tensor_encoding.h"

namespace tideflow::io {
namespace {

namespace fields = event_fields;
using protozero::pbf_builder;
using protozero::pbf_writer;

template <class AddContent>
std::string encode_event(double time, std::int64_t step, const AddContent& add_content) {
  constexpr std::size_t kRoomForAScalar = 96;
  std::string bytes;
  bytes.reserve(kRoomForAScalar);
  pbf_builder<fields::Event> event(bytes);
  event.add_double(fields::Event::wall_time, time);
  event.add_int64(fields::Event::step, step);
  add_content(event);
  return bytes;
}

template <class AddValue>
std::string encode_summary(const SummaryHead& head, std::string_view plugin,
                           const std::string& plugin_content, const AddValue& add_value) {
  return encode_event(head.time, head.step, [&](pbf_builder<fields::Event>& event) {
    pbf_builder<fields::Summary> summary(event, fields::Event::summary);
    pbf_builder<fields::Value> entry(summary, fields::Summary::value);
    entry.add_string(fields::Value::tag, head.tag.data(), head.tag.size());
    add_value(entry);
    if (plugin.empty() && head.description.empty()) return;
    pbf_builder<fields::Metadata> metadata(entry, fields::Value::metadata);
    metadata.add_string(fields::Metadata::summary_description, std::string(head.description));
    pbf_builder<fields::PluginData> data(metadata, fields::Metadata::plugin_data);
    data.add_string(fields::PluginData::plugin_name,
                    std::string(plugin.empty() ? "scalars" : plugin));
    data.add_bytes(fields::PluginData::content, plugin_content);
  });
}

std::string encode_with_tensor(const SummaryHead& head, std::string_view plugin,
                               const std::string& plugin_content, const Array& tensor) {
  return encode_summary(head, plugin, plugin_content, [&](pbf_builder<fields::Value>& entry) {
    entry.add_message(fields::Value::tensor, encode_tensor_proto(tensor));
  });
}

/// `google.protobuf.Value`
struct DynamicValueWriter {
  void operator()(double number) const { value.add_double(2, number); }
  void operator()(const std::string& text) const { value.add_string(3, text); }
  void operator()(bool flag) const { value.add_bool(4, flag); }

  pbf_writer& value;
};

}  // namespace

std::string encode_version_event(double time) {
  return encode_event(time, 0, [](pbf_builder<fields::Event>& event) {
    event.add_string(fields::Event::file_version, "brain.Event:2");
  });
}

std::string encode_start_event(double time, std::int64_t step) {
  constexpr std::int32_t kStatusStart = 1;
  return encode_event(time, step, [](pbf_builder<fields::Event>& event) {
    pbf_builder<fields::SessionLog> log(event, fields::Event::session_log);
    log.add_enum(fields::SessionLog::status, kStatusStart);
  });
}

std::string encode_graph_event(double time, std::string_view graph_def) {
  return encode_event(time, 0, [&](pbf_builder<fields::Event>& event) {
    event.add_bytes(fields::Event::graph_def, graph_def.data(), graph_def.size());
  });
}

std::string encode_summary_event(double time, std::int64_t step, std::string_view summary) {
  return encode_event(time, step, [&](pbf_builder<fields::Event>& event) {
    event.add_bytes(fields::Event::summary, summary.data(), summary.size());
  });
}

std::string encode_scalar_event(const SummaryHead& head, float value) {
  return encode_summary(head, "", "", [&](pbf_builder<fields::Value>& entry) {
    entry.add_float(fields::Value::simple_value, value);
  });
}

std::string encode_tensor_event(const SummaryHead& head, std::string_view plugin,
                                const Array& tensor) {
  // From the audio plugin's plugin_data.proto.
  constexpr protozero::pbf_tag_type kEncodingField = 2;
  constexpr std::int32_t kWav = 11;
  std::string content;
  if (plugin == "audio") pbf_writer(content).add_enum(kEncodingField, kWav);
  return encode_with_tensor(head, plugin, content, tensor);
}

std::string encode_hparams_event(double time, const HyperParameters& values,
                                 std::string_view group) {
  // From the hparams plugin's plugin_data.proto.
  constexpr protozero::pbf_tag_type kSessionStartField = 3;
  constexpr protozero::pbf_tag_type kValuesField = 1;
  constexpr protozero::pbf_tag_type kGroupField = 4;
  constexpr protozero::pbf_tag_type kTimeField = 5;
  std::string content;
  {
    pbf_writer plugin_data(content);
    pbf_writer start(plugin_data, kSessionStartField);
    for (const auto& [name, given] : values) {
      pbf_writer map_entry(start, kValuesField);
      map_entry.add_string(1, name);
      pbf_writer value(map_entry, 2);
      std::visit(DynamicValueWriter{value}, given);
    }
    start.add_string(kGroupField, group.data(), group.size());
    start.add_double(kTimeField, time);
  }
  return encode_with_tensor({.time = time, .tag = "_hparams_/session_start_info"}, "hparams",
                            content, scalar_array(0.0F));
}

}  // namespace tideflow::io
