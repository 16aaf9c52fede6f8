// How a long loop learns that the user wants it to stop.
#pragma once

namespace tideflow {

/// Called at each step of a loop. Every few hundredths of a second it runs the `InterruptCheck`,
/// which may throw. Otherwise it costs a few cycles.
void poll_interrupt();
/// Runs the check now, for code that sleeps.
void check_interrupt();

}  // namespace tideflow
