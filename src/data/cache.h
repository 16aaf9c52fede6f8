// Where `cache` keeps the elements of a pass.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "data/stage.h"

namespace tideflow::data {

/// Takes the elements of one pass. Dropped before `finish`, it leaves nothing behind.
class CacheWriter {
 public:
  virtual ~CacheWriter() = default;
  virtual void add(const Nest& element) = 0;
  virtual void finish() = 0;
};

/// `seed` stands for the random choices that made the elements.
class CacheStore {
 public:
  virtual ~CacheStore() = default;
  /// Null unless a whole pass is kept.
  virtual CursorPointer read(std::int64_t seed) = 0;
  virtual std::unique_ptr<CacheWriter> write(std::int64_t seed) = 0;
};

/// Keeps them in "<filename>.cache", whatever their seed.
std::shared_ptr<CacheStore> file_store(const std::string& filename, const Nest& element_spec);

}  // namespace tideflow::data
