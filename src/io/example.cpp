#include "tideflow/io/example.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

// The field numbers of example.proto and feature.proto. That of each kind of list is its index in
// `Feature`.
/// `Example`, `Features` and the three lists have one field each.
constexpr protozero::pbf_tag_type kOnlyField = 1;
constexpr protozero::pbf_tag_type kEntryKey = 1;
constexpr protozero::pbf_tag_type kEntryValue = 2;

/// Messages are built from the inside out, because protozero's nested writers leave out an empty
/// message, and an empty list must keep its kind.
std::string encode_feature(const Feature& feature) {
  std::string list;
  if (const auto* strings = std::get_if<1>(&feature)) {
    for (const std::string& value : *strings) pbf_writer(list).add_bytes(kOnlyField, value);
  } else if (const auto* floats = std::get_if<2>(&feature)) {
    pbf_writer(list).add_packed_float(kOnlyField, floats->begin(), floats->end());
  } else if (const auto* integers = std::get_if<3>(&feature)) {
    pbf_writer(list).add_packed_int64(kOnlyField, integers->begin(), integers->end());
  } else {
    return {};
  }
  std::string bytes;
  pbf_writer(bytes).add_message(feature.index(), list);
  return bytes;
}

void append_values(pbf_reader& list, std::vector<std::string>& values) {
  if (list.wire_type() != pbf_wire_type::length_delimited) throw protozero::exception();
  values.push_back(list.get_bytes());
}

void append_values(pbf_reader& list, std::vector<float>& values) {
  if (list.wire_type() == pbf_wire_type::fixed32) {
    values.push_back(list.get_float());
  } else if (list.wire_type() == pbf_wire_type::length_delimited) {
    for (const float value : list.get_packed_float()) values.push_back(value);
  } else {
    throw protozero::exception();
  }
}

void append_values(pbf_reader& list, std::vector<std::int64_t>& values) {
  if (list.wire_type() == pbf_wire_type::varint) {
    values.push_back(list.get_int64());
  } else if (list.wire_type() == pbf_wire_type::length_delimited) {
    for (const std::int64_t value : list.get_packed_int64()) values.push_back(value);
  } else {
    throw protozero::exception();
  }
}

template <std::size_t kKind>
void merge_list(pbf_reader list, Feature& feature) {
  if (feature.index() != kKind) feature.emplace<kKind>();
  while (list.next(kOnlyField)) append_values(list, std::get<kKind>(feature));
}

void merge_feature(pbf_reader message, Feature& feature) {
  constexpr pbf_wire_type kMessage = pbf_wire_type::length_delimited;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case protozero::tag_and_type(1, kMessage):
        merge_list<1>(message.get_message(), feature);
        break;
      case protozero::tag_and_type(2, kMessage):
        merge_list<2>(message.get_message(), feature);
        break;
      case protozero::tag_and_type(3, kMessage):
        merge_list<3>(message.get_message(), feature);
        break;
      default: message.skip();
    }
  }
}

void read_example_entry(pbf_reader entry, Example& example) {
  std::string name;
  Feature feature;
  while (entry.next()) {
    const bool has_length = entry.wire_type() == pbf_wire_type::length_delimited;
    if (has_length && entry.tag() == kEntryKey) {
      name = entry.get_string();
    } else if (has_length && entry.tag() == kEntryValue) {
      merge_feature(entry.get_message(), feature);
    } else {
      entry.skip();
    }
  }
  example.insert_or_assign(std::move(name), std::move(feature));
}

}  // namespace

std::string encode_example(const Example& example) {
  std::string features;
  for (const auto& [name, feature] : example) {
    std::string entry;
    pbf_writer(entry).add_string(kEntryKey, name);
    pbf_writer(entry).add_message(kEntryValue, encode_feature(feature));
    pbf_writer(features).add_message(kOnlyField, entry);
  }
  std::string bytes;
  pbf_writer(bytes).add_message(kOnlyField, features);
  return bytes;
}

Example decode_example(std::string_view bytes) {
  constexpr pbf_wire_type kMessage = pbf_wire_type::length_delimited;
  Example example;
  try {
    for (pbf_reader message(bytes.data(), bytes.size()); message.next(kOnlyField, kMessage);) {
      for (pbf_reader features = message.get_message(); features.next(kOnlyField, kMessage);) {
        read_example_entry(features.get_message(), example);
      }
    }
  } catch (const protozero::exception&) {
    throw ValueError("the bytes are not an Example: they are cut, damaged or of another format.");
  }
  return example;
}

}  // namespace tideflow::io
