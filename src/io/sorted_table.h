// LevelDB's sorted tables, in which TensorFlow keeps the index of a checkpoint.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "tideflow/io/file.h"

namespace tideflow::io {

/// Whether it is a file that ends as a table does.
bool is_sorted_table(const Path& path);

/// All the entries, verified. Throws a ValueError that gives only the cause.
std::map<std::string, std::string> parse_sorted_table(std::string_view bytes);

/// These remove what they return from the start of `bytes`, or throw as above.
std::uint64_t take_varint(std::string_view& bytes);
std::string_view take_bytes(std::string_view& bytes, std::uint64_t count);

}  // namespace tideflow::io
