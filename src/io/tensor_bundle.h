// TensorFlow's checkpoint files: "<prefix>.index" and its shards, "<prefix>.data-00000-of-00001".
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/core/array.h"
#include "tideflow/io/file.h"

namespace tideflow::io {

Path bundle_index_path(const Path& prefix);

/// A file that is cut or damaged throws DataLossError, and one that is missing NotFoundError.
class TensorBundle {
 public:
  struct Description {
    Shape shape;
    /// As in an .npy file, narrow numbers are widened. Nothing if Tideflow has no such dtype.
    std::optional<DType> dtype;
    /// TensorFlow's name for the dtype in the file.
    std::string stored_as;
  };

  /// Reads only the index.
  explicit TensorBundle(Path prefix);

  const Path& prefix() const { return prefix_; }
  const std::map<std::string, Description>& tensors() const { return tensors_; }
  /// Verifies it, and joins the parts of a partitioned variable. Throws NotFoundError for a key
  /// that is not among `tensors`, and DTypeError for one that has no dtype.
  Array read(const std::string& key) const;

 private:
  /// Where some of a tensor's elements lie: all of them, unless it is partitioned.
  struct Part {
    Ints begin;
    Ints sizes;
    std::int64_t shard = 0;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    std::uint32_t checksum = 0;
  };
  struct Layout {
    std::int64_t dtype = 0;
    std::vector<Part> parts;
  };

  void add_tensor(const std::string& key, const std::map<std::string, std::string>& table);
  void require_separate_parts() const;
  Array read_part(const std::string& key, const Part& part) const;

  Path prefix_;
  std::int64_t shards_ = 0;
  std::map<std::string, Description> tensors_;
  std::map<std::string, Layout> layouts_;
};

}  // namespace tideflow::io
