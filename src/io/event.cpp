#include "io/event.h"

#include <protozero/pbf_builder.hpp>

namespace tideflow::io {
namespace {

// The field numbers of TensorBoard's event.proto and summary.proto.
// NOLINTBEGIN(performance-enum-size): protozero requires its own type for field numbers.
enum class Event : protozero::pbf_tag_type {
  wall_time = 1,
  step = 2,
  file_version = 3,
  summary = 5,
  session_log = 7,
};
enum class SessionLog : protozero::pbf_tag_type { status = 1 };
enum class Summary : protozero::pbf_tag_type { value = 1 };
enum class Value : protozero::pbf_tag_type { tag = 1, simple_value = 2 };
// NOLINTEND(performance-enum-size)

constexpr std::int32_t kStatusStart = 1;

using protozero::pbf_builder;

template <class AddContent>
std::string encode_event(double time, std::int64_t step, const AddContent& add_content) {
  std::string bytes;
  pbf_builder<Event> event(bytes);
  event.add_double(Event::wall_time, time);
  event.add_int64(Event::step, step);
  add_content(event);
  return bytes;
}

}  // namespace

std::string encode_version_event(double time) {
  return encode_event(time, 0, [](pbf_builder<Event>& event) {
    event.add_string(Event::file_version, "brain.Event:2");
  });
}

std::string encode_start_event(double time, std::int64_t step) {
  return encode_event(time, step, [](pbf_builder<Event>& event) {
    pbf_builder<SessionLog> log(event, Event::session_log);
    log.add_enum(SessionLog::status, kStatusStart);
  });
}

std::string encode_scalar_event(double time, std::int64_t step, std::string_view tag, float value) {
  return encode_event(time, step, [&](pbf_builder<Event>& event) {
    pbf_builder<Summary> summary(event, Event::summary);
    pbf_builder<Value> entry(summary, Summary::value);
    entry.add_string(Value::tag, tag.data(), tag.size());
    entry.add_float(Value::simple_value, value);
  });
}

}  // namespace tideflow::io
