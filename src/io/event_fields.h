// The field numbers of TensorBoard's event.proto and summary.proto.
#pragma once

#include <protozero/pbf_message.hpp>
#include <string>

namespace tideflow::io::event_fields {

// NOLINTBEGIN(performance-enum-size): protozero requires its own type for field numbers.
enum class Event : protozero::pbf_tag_type {
  wall_time = 1,
  step = 2,
  file_version = 3,
  graph_def = 4,
  summary = 5,
  session_log = 7,
};
enum class SessionLog : protozero::pbf_tag_type { status = 1 };
enum class Summary : protozero::pbf_tag_type { value = 1 };
enum class Value : protozero::pbf_tag_type {
  tag = 1,
  simple_value = 2,
  image = 4,
  histo = 5,
  audio = 6,
  tensor = 8,
  metadata = 9,
};
enum class Metadata : protozero::pbf_tag_type { plugin_data = 1, summary_description = 3 };
enum class PluginData : protozero::pbf_tag_type { plugin_name = 1, content = 2 };
// NOLINTEND(performance-enum-size)

inline std::string plugin_named_in(protozero::pbf_message<Metadata> metadata) {
  constexpr auto kNested = protozero::pbf_wire_type::length_delimited;
  if (!metadata.next(Metadata::plugin_data, kNested)) return {};
  protozero::pbf_message<PluginData> data = metadata.get_message();
  return data.next(PluginData::plugin_name, kNested) ? data.get_string() : "";
}

}  // namespace tideflow::io::event_fields
