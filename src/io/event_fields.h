// The field numbers of TensorBoard's event.proto and summary.proto.
#pragma once

#include <protozero/types.hpp>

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

}  // namespace tideflow::io::event_fields
