#pragma once

#include <string>
#include <vector>

namespace tideflow::cli {

/// Runs the `tideflow` command with the arguments after its name, and returns the exit code.
int run(std::vector<std::string> arguments);

}  // namespace tideflow::cli
