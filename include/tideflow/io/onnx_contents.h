// Looking into an ONNX file, whichever program wrote it. Its graph cannot be run here.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tideflow/core/array.h"
#include "tideflow/io/file.h"

namespace tideflow::io {

struct OnnxSummary {
  struct Value {
    std::string name;
    /// It may be one that Tideflow lacks, such as "float16".
    std::string dtype;
    /// With `kUnknown` for a size that may vary.
    Ints sizes;
  };

  std::string producer;
  /// Of the standard ops.
  std::int64_t opset = 0;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<Value> initializers;
  /// How many nodes there are of each type, in loops and branches too.
  std::map<std::string, std::int64_t> ops;
};

/// Throws NotFoundError, or DataLossError if the file is cut or of another format.
OnnxSummary summarize_onnx(const Path& path);

/// The initializers by name, with narrow numbers widened as those of an .npy file are. It also
/// throws DataLossError for one that is no number, or lies in another file.
std::map<std::string, Array> read_onnx_weights(const Path& path);

}  // namespace tideflow::io
