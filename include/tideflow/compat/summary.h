// Summaries as ops of a graph. Each gives a string, a serialised `io::Summary`, which a session
// fetches and a `FileWriter` logs. Its tag is its name, after the name scope and made unique.
//
// One that is made inside a loop or a branch gives an empty string. `merge_all` then has its values
// from all steps as one: their mean, one histogram, or the first images.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/compat/graph.h"
#include "tideflow/io/summary_proto.h"
#include "tideflow/summary/writer.h"

namespace tideflow::v1::summary {

struct Options {
  /// In place of that of the summaries.
  std::optional<std::vector<std::string>> collections{};
  /// Leads the tag, which TensorBoard groups by.
  std::string family{};
  /// The tag is then the name as it stands.
  bool is_exact_tag = false;
  /// Of images.
  std::int64_t max_outputs = 3;
};

Tensor scalar(const std::string& name, const Tensor& value, const Options& options = {});
/// Running it throws NumericsError for a NaN or an infinity.
Tensor histogram(const std::string& name, const Tensor& values, const Options& options = {});
/// [count, height, width, 1, 3 or 4]. Floats are scaled, image by image, to fill the range.
Tensor image(const std::string& name, const Tensor& images, const Options& options = {});
Tensor text(const std::string& name, const Tensor& strings, const Options& options = {});

Tensor merge(const Tensors& summaries, std::string_view name = "Merge");
/// Of those in a collection whose names match `scope`. Undefined if there are none.
Tensor merge_all(std::string_view key = keys::kSummaries, const std::string& scope = {},
                 std::string_view name = "Merge");

/// An event file, which any thread may use.
class FileWriter {
 public:
  explicit FileWriter(const std::filesystem::path& logdir,
                      const tideflow::summary::WriterOptions& options = {});

  /// Throws DataLossError unless `serialized` is a `Summary`.
  void add_summary(std::string_view serialized, std::int64_t step = 0) const;
  void add_summary(const io::Summary& summary, std::int64_t step = 0) const;
  /// For TensorBoard to draw.
  void add_graph(const Graph& graph) const;
  /// Has TensorBoard drop what earlier launches logged at this step or later.
  void mark_start(std::int64_t step) const;

  const std::filesystem::path& logdir() const { return logdir_; }
  void flush() const;
  void close() const { writer_.close(); }
  /// Goes on in a new file.
  void reopen() { writer_ = tideflow::summary::Writer(logdir_, options_); }

 private:
  void add_event(const std::string& event) const;

  std::filesystem::path logdir_;
  tideflow::summary::WriterOptions options_;
  tideflow::summary::Writer writer_;
};

}  // namespace tideflow::v1::summary
