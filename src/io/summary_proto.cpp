#include "tideflow/io/summary_proto.h"

#include <array>
#include <protozero/pbf_builder.hpp>
#include <protozero/pbf_message.hpp>

#include "io/event_fields.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

using enum protozero::pbf_wire_type;
using protozero::tag_and_type;
using ValueField = event_fields::Value;

// The fields of an image and of a histogram are numbered from 1, in the order of their members.

void write_image(protozero::pbf_writer message, const Summary::Image& image) {
  message.add_int32(1, image.height);
  message.add_int32(2, image.width);
  message.add_int32(3, image.colorspace);
  message.add_bytes(4, image.encoded_image_string);
}

Summary::Image image_in(protozero::pbf_reader message) {
  Summary::Image image;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case tag_and_type(1, varint): image.height = message.get_int32(); break;
      case tag_and_type(2, varint): image.width = message.get_int32(); break;
      case tag_and_type(3, varint): image.colorspace = message.get_int32(); break;
      case tag_and_type(4, length_delimited):
        image.encoded_image_string = message.get_bytes();
        break;
      default: message.skip();
    }
  }
  return image;
}

void write_histogram(protozero::pbf_writer message, const Summary::Histogram& h) {
  protozero::pbf_tag_type field = 1;
  for (const double x : {h.min, h.max, h.num, h.sum, h.sum_squares}) message.add_double(field++, x);
  for (const std::vector<double>* list : {&h.bucket_limit, &h.bucket}) {
    message.add_packed_double(field++, list->begin(), list->end());
  }
}

Summary::Histogram histogram_in(protozero::pbf_reader message) {
  Summary::Histogram h;
  const std::array numbers = {&h.min, &h.max, &h.num, &h.sum, &h.sum_squares};
  while (message.next()) {
    const protozero::pbf_tag_type field = message.tag();
    if (field <= numbers.size() && message.wire_type() == fixed64) {
      *numbers[field - 1] = message.get_double();
    } else if ((field == 6 || field == 7) && message.wire_type() == length_delimited) {
      for (const double x : message.get_packed_double()) {
        (field == 6 ? h.bucket_limit : h.bucket).push_back(x);
      }
    } else {
      message.skip();
    }
  }
  return h;
}

Summary::Value value_in(protozero::pbf_message<ValueField> entry) {
  Summary::Value value;
  while (entry.next()) {
    switch (entry.tag_and_type()) {
      case tag_and_type(ValueField::tag, length_delimited): value.tag = entry.get_string(); break;
      case tag_and_type(ValueField::simple_value, fixed32):
        value.simple_value = entry.get_float();
        break;
      case tag_and_type(ValueField::image, length_delimited):
        value.image = image_in(entry.get_message());
        break;
      case tag_and_type(ValueField::histo, length_delimited):
        value.histo = histogram_in(entry.get_message());
        break;
      case tag_and_type(ValueField::tensor, length_delimited):
        value.tensor = entry.get_bytes();
        break;
      case tag_and_type(ValueField::metadata, length_delimited):
        value.plugin_name = event_fields::plugin_named_in(entry.get_message());
        break;
      default: entry.skip();
    }
  }
  return value;
}

}  // namespace

std::string Summary::serialize() const {
  std::string bytes;
  protozero::pbf_builder<event_fields::Summary> summary(bytes);
  for (const Value& value : values) {
    protozero::pbf_builder<ValueField> entry(summary, event_fields::Summary::value);
    const auto part = [&](ValueField field) {
      return protozero::pbf_writer(entry, static_cast<protozero::pbf_tag_type>(field));
    };
    entry.add_string(ValueField::tag, value.tag);
    if (value.simple_value) entry.add_float(ValueField::simple_value, *value.simple_value);
    if (value.image) write_image(part(ValueField::image), *value.image);
    if (value.histo) write_histogram(part(ValueField::histo), *value.histo);
    if (!value.tensor.empty()) entry.add_message(ValueField::tensor, value.tensor);
    if (value.plugin_name.empty()) continue;
    protozero::pbf_builder<event_fields::Metadata> metadata(entry, ValueField::metadata);
    protozero::pbf_builder<event_fields::PluginData>(metadata, event_fields::Metadata::plugin_data)
        .add_string(event_fields::PluginData::plugin_name, value.plugin_name);
  }
  return bytes;
}

Summary Summary::parse(std::string_view bytes) {
  Summary parsed;
  try {
    for (protozero::pbf_message<event_fields::Summary> summary(bytes.data(), bytes.size());
         summary.next(event_fields::Summary::value, length_delimited);) {
      parsed.values.push_back(value_in(summary.get_message()));
    }
  } catch (const protozero::exception&) {
    throw DataLossError("These bytes are not a serialised Summary.");
  }
  return parsed;
}

}  // namespace tideflow::io
