#include "io/proto_message.h"

#include <protozero/pbf_reader.hpp>

#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

using Wire = protozero::pbf_wire_type;

/// `read` must take the value, or throw.
template <class Read>
void read_each_field(std::string_view bytes, std::uint32_t field, const Read& read) {
  try {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next(field);)
      read(reader);
  } catch (const protozero::exception&) {
    throw ValueError("it holds a damaged protocol buffer");
  }
}

void require_wire_type(const protozero::pbf_reader& reader, Wire wanted) {
  if (reader.wire_type() != wanted) throw protozero::unknown_pbf_wire_type_exception();
}

}  // namespace

std::optional<std::int64_t> ProtoMessage::find_number(std::uint32_t field) const {
  const std::vector<std::int64_t> all = numbers(field);
  if (all.empty()) return std::nullopt;
  return all.back();
}

std::vector<std::int64_t> ProtoMessage::numbers(std::uint32_t field) const {
  std::vector<std::int64_t> all;
  read_each_field(bytes_, field, [&](protozero::pbf_reader& reader) {
    if (reader.wire_type() == Wire::fixed32) {
      all.push_back(reader.get_fixed32());
    } else if (reader.wire_type() == Wire::length_delimited) {
      for (const std::int64_t number : reader.get_packed_int64()) all.push_back(number);
    } else {
      require_wire_type(reader, Wire::varint);
      all.push_back(reader.get_int64());
    }
  });
  return all;
}

std::string_view ProtoMessage::text(std::uint32_t field) const {
  const std::vector<ProtoMessage> all = messages(field);
  return all.empty() ? std::string_view() : all.back().bytes_;
}

std::vector<ProtoMessage> ProtoMessage::messages(std::uint32_t field) const {
  std::vector<ProtoMessage> all;
  read_each_field(bytes_, field, [&](protozero::pbf_reader& reader) {
    require_wire_type(reader, Wire::length_delimited);
    const protozero::data_view view = reader.get_view();
    all.emplace_back(std::string_view(view.data(), view.size()));
  });
  return all;
}

}  // namespace tideflow::io
