// The contents of an HDF5 file, on their way from the process that has read it.
#pragma once

#include <functional>

#include "io/child_process.h"
#include "io/hdf5.h"

namespace tideflow::io {

/// Sends what `read` returns, or the error that it throws.
void send_hdf5_tree(const std::function<Hdf5Tree()>& read, const ChildProcess::Send& send);

/// Throws that error, or ValueError if the child has died.
Hdf5Tree receive_hdf5_tree(const ChildProcess& child);

}  // namespace tideflow::io
