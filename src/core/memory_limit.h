// How much memory the process may use. A system that overcommits, or a container, would grant more
// than that, and kill the process on first use.
#pragma once

#include <cstddef>
#include <string_view>

namespace tideflow {

/// The least of the machine's memory, its control group's limit and the process's own (`ulimit`).
std::size_t memory_limit();

[[noreturn]] void throw_out_of_memory(std::size_t bytes, std::string_view purpose);

}  // namespace tideflow
