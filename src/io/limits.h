// What a file may ask of memory and of the stack. `docs/limits.md` lists these for users.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tideflow/io/file.h"

namespace tideflow::io {

/// Of a line or a record, which a small packed file could make endless.
std::size_t largest_record();

/// Throws AllocationError, naming the file, if this much of it cannot be in memory at once.
void require_memory_for(const Path& file, std::uint64_t bytes);

/// Far more than any model needs, and little enough for the stack.
inline constexpr int kDeepestJson = 256;

/// Whether lists and objects are nested deeper than that. It is cheap, so it comes before parsing.
bool is_too_deep(std::string_view json);

}  // namespace tideflow::io
