// Of the processes that train one model, only one writes logs and checkpoints.
#pragma once

namespace tideflow {

/// True until the process joins a job as another worker than the first.
bool is_chief_process();
void set_chief_process(bool is_chief);

}  // namespace tideflow
