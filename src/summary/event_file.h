#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "summary/point.h"
#include "tideflow/io/tfrecord.h"
#include "tideflow/summary/writer.h"

namespace tideflow::summary {

/// Merges the points of each tag and step, and writes them. One thread at a time may use it.
class EventFile {
 public:
  EventFile(const io::Path& directory, const WriterOptions& options);

  const io::Path& path() const { return records_.path(); }
  void add(Point point);
  /// Writes the points whose tag has gone on to another step and, with `all`, the others too. If
  /// one of those gains more, it is written again, and TensorBoard keeps the later.
  void write(bool all);

 private:
  struct Entry {
    MergedPoint merged;
    bool is_latest = true;
    bool is_waiting = false;
  };

  class History;

  void start_at(std::int64_t step);
  void start_before(const Point& point);

  io::TFRecordWriter records_;
  std::shared_ptr<History> history_;
  bool has_said_start_ = false;
  bool has_started_ = false;
  std::unordered_map<std::string, std::shared_ptr<Entry>> latest_;
  /// In the order of their coming.
  std::vector<std::shared_ptr<Entry>> waiting_;
};

}  // namespace tideflow::summary
