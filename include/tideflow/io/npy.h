// NumPy's .npy files, and .npz archives of them.
//
// Any byte order and Fortran order are read. int8, int16 and uint16 become int32; uint32 and uint64
// become int64; float16 becomes float32; text becomes UTF-8 strings. A cut, damaged or foreign file
// throws DataLossError, as do records, dates, complex numbers and pickled objects.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tideflow/io/file.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow::io {

Tensor read_npy(const Path& path);
/// The arrays with these names, or all of them.
std::map<std::string, Tensor> read_npz(const Path& path,
                                       const std::vector<std::string>& names = {});
/// The names of the arrays, in the archive's order.
std::vector<std::string> npz_names(const Path& path);

/// These replace the file atomically. NumPy pads strings with zero bytes, so one that ends in a
/// zero byte throws ValueError.
void write_npy(const Path& path, const Tensor& tensor);
void write_npz(const Path& path, const std::map<std::string, Tensor>& tensors,
               bool compress = false);

/// One array, some rows at a time.
class NpyReader {
 public:
  /// Of an .npy file.
  explicit NpyReader(const Path& path);
  /// Of an array in an .npz archive. Throws NotFoundError if it has none of that name.
  NpyReader(const Path& path, const std::string& name);
  ~NpyReader();
  NpyReader(const NpyReader&) = delete;
  NpyReader& operator=(const NpyReader&) = delete;

  /// Of the whole array.
  const TensorSpec& spec() const;
  /// The next `rows` rows, and fewer only at the end. A scalar counts as one row.
  Tensor read(std::int64_t rows);
  /// Returns how many of these rows there were.
  std::int64_t skip(std::int64_t rows);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tideflow::io
