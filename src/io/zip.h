#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/stream.h"

namespace tideflow::io {

struct ZipMember {
  /// Throws DataLossError at its end if the checksum does not match.
  ByteStream bytes;
  /// It has been checked against what the archive can hold.
  std::uint64_t size;
};

std::vector<std::string> zip_names(const Path& archive);
ZipMember open_zip_member(const Path& archive, const std::string& name);
/// Replaces the archive atomically. There must be at least one member.
void write_zip(const Path& archive, const std::map<std::string, std::string>& members,
               bool compress);

}  // namespace tideflow::io
