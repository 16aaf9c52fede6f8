// Reading a few fields of a protocol buffer, without its schema.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tideflow::io {

/// It views bytes that must outlive it. Anything throws ValueError if they are not a message.
class ProtoMessage {
 public:
  explicit ProtoMessage(std::string_view bytes) : bytes_(bytes) {}

  /// Of a varint or a fixed32. Nothing if the field is absent.
  std::optional<std::int64_t> find_number(std::uint32_t field) const;
  std::int64_t number(std::uint32_t field) const { return find_number(field).value_or(0); }
  /// Of a repeated varint, packed or not.
  std::vector<std::int64_t> numbers(std::uint32_t field) const;

  /// Empty if the field is absent.
  std::string_view text(std::uint32_t field) const;
  ProtoMessage message(std::uint32_t field) const { return ProtoMessage(text(field)); }
  std::vector<ProtoMessage> messages(std::uint32_t field) const;

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

}  // namespace tideflow::io
