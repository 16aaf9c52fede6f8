#include "runtime/tree_revision.h"

#include <atomic>

namespace tideflow {
namespace {

std::atomic<std::uint64_t> tree_changes = 1;

}  // namespace

std::uint64_t tree_revision() { return tree_changes; }

void note_tree_change() { ++tree_changes; }

}  // namespace tideflow
