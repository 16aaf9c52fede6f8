// Lets whoever keeps a trace of a module tree skip looking at the tree while nothing has changed.
#pragma once

#include <cstdint>

namespace tideflow {

/// Grows whenever a module gains or loses a part, or anything is frozen or thawed. It says only
/// that some tree may have changed.
std::uint64_t tree_revision();
void note_tree_change();

}  // namespace tideflow
