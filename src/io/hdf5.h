// HDF5 files, whole and in memory. The library is optional: without it, reading and writing throw
// StateError and name the package.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tideflow/core/array.h"

namespace tideflow::io {

inline constexpr std::string_view kHdf5Signature = "\x89HDF\r\n\x1a\n";

/// One text, or a list of them.
using Hdf5Attribute = std::variant<std::string, std::vector<std::string>>;
using Hdf5Attributes = std::map<std::string, Hdf5Attribute>;

/// Paths have no leading slash, so the root's is empty.
struct Hdf5Tree {
  std::map<std::string, Array> arrays;
  /// Each group, with those of its attributes that are text.
  std::map<std::string, Hdf5Attributes> groups;
};

/// Narrow numbers are widened to a dtype that Tideflow has. Throws a ValueError that gives only the
/// cause if the file is damaged, refers to another file, or claims more data than it can hold. The
/// library reads it in a child process.
Hdf5Tree decode_hdf5(std::string_view bytes);
/// The groups above an array need not be listed. All but scalars get checksums.
std::string encode_hdf5(const Hdf5Tree& tree);

}  // namespace tideflow::io
