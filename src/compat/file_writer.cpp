#include "compat/graph_state.h"
#include "io/event.h"
#include "io/graph_def.h"
#include "summary/event_queue.h"
#include "tideflow/compat/summary.h"

namespace tideflow::v1::summary {

using tideflow::summary::seconds_since_1970;

FileWriter::FileWriter(const std::filesystem::path& logdir,
                       const tideflow::summary::WriterOptions& options)
    : logdir_(logdir), options_(options), writer_(logdir, options) {}

void FileWriter::add_event(const std::string& event) const {
  using tideflow::summary::Series;
  static const auto series =
      std::make_shared<const Series>(Series{tideflow::summary::Kind::event, "event"});
  writer_.queue().push({.series = series, .values = scalar_array(event)});
}

void FileWriter::add_summary(std::string_view serialized, std::int64_t step) const {
  io::Summary::parse(serialized);  // One bad event would hide the rest of the file.
  add_event(io::encode_summary_event(seconds_since_1970(), step, serialized));
}

void FileWriter::add_summary(const io::Summary& summary, std::int64_t step) const {
  add_event(io::encode_summary_event(seconds_since_1970(), step, summary.serialize()));
}

void FileWriter::add_graph(const Graph& graph) const {
  add_event(io::encode_graph_event(seconds_since_1970(),
                                   io::encode_graph_def(graph.state().snapshot().ir)));
}

void FileWriter::flush() const { writer_.queue().flush(); }

void FileWriter::mark_start(std::int64_t step) const {
  add_event(io::encode_start_event(seconds_since_1970(), step));
}

}  // namespace tideflow::v1::summary
