// One checkpoint: a safetensors file whose metadata holds a version and checksums.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/open_graph.h"
#include "tideflow/io/file.h"
#include "tideflow/runtime/module.h"

namespace tideflow {

/// A saved model is a checkpoint with further tensors, whose keys start so.
inline constexpr std::string_view kModelPrefix = "__model__/";
/// The bytes of the JSON that describes its modules and their graphs.
inline constexpr std::string_view kModelKey = "__model__/description";

struct CheckpointFile {
  StateDict state;
  std::int64_t save_counter = 0;
  bool is_model = false;
};

/// For work on files and present values. It steps out of a graph that is being built, and throws
/// StateError while a function is traced.
class EagerWork {
 public:
  explicit EagerWork(std::string_view op);

 private:
  OutsideGraph outside_;
};

/// Whether it ends in ".keras", ".h5" or ".hdf5".
bool has_keras_name(const io::Path& path);
/// Throws ValueError for a name that promises one of Keras's formats.
void require_native_name(std::string_view op, const io::Path& path);

void write_checkpoint_file(const io::Path& path, const CheckpointFile& contents);
/// Verifies all of it.
CheckpointFile read_checkpoint_file(const io::Path& path);

}  // namespace tideflow
