#include "core/chief.h"

#include <atomic>

namespace tideflow {
namespace {

std::atomic<bool> process_is_chief = true;

}  // namespace

bool is_chief_process() { return process_is_chief; }

void set_chief_process(bool is_chief) { process_is_chief = is_chief; }

}  // namespace tideflow
