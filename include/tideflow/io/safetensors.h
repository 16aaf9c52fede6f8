#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "tideflow/core/array.h"
#include "tideflow/io/file.h"

namespace tideflow::io {

using Metadata = std::map<std::string, std::string>;

/// Writes the file atomically, straight from the arrays. Throws DTypeError for strings, which the
/// format cannot hold, and ValueError for a name or metadata that is not UTF-8.
void write_safetensors(const Path& path, const std::map<std::string, Array>& arrays,
                       const Metadata& metadata = {});
/// For metadata that is still being worked out. `complete` is called once the arrays are written,
/// and gives values of the same lengths as those of `draft`.
void write_safetensors(const Path& path, const std::map<std::string, Array>& arrays,
                       const Metadata& draft, const std::function<Metadata()>& complete);

/// An open safetensors file, whose tensors are read one at a time. Narrow numbers are widened, as
/// those of an .npy file are.
class SafetensorsReader {
 public:
  /// Reads the header and checks it against the file. Throws NotFoundError, DataLossError if the
  /// file is cut, damaged or of another format, and DTypeError if Tideflow lacks one of its dtypes.
  explicit SafetensorsReader(Path path);

  const Path& path() const { return file_.path(); }
  const Metadata& metadata() const { return metadata_; }
  const std::map<std::string, TensorSpec>& specs() const { return specs_; }
  /// Throws ValueError if there is no such tensor.
  Array read(const std::string& name) const;

 private:
  struct Place {
    std::uint64_t offset;
    /// Such as "float16".
    std::string_view stored_as;
  };

  InputFile file_;
  Metadata metadata_;
  std::map<std::string, TensorSpec> specs_;
  std::map<std::string, Place> places_;
};

}  // namespace tideflow::io
