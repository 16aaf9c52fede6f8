#include "tideflow/io/text.h"

#include <fmt/core.h>

#include "io/encoding.h"
#include "io/limits.h"
#include "tideflow/core/error.h"

namespace tideflow::io {

LineReader::LineReader(const Path& path, const TextOptions& options)
    : path_(path), stream_(std::make_unique<ByteStream>(open_text(path, options))) {
  // A carriage return ends lines only in a file that has no other ends. Elsewhere a stray one
  // must not make a line, which would put the two files of a parallel corpus out of step.
  const std::string_view start = stream_->peek();
  if (start.find('\n') == std::string_view::npos && start.find('\r') < start.size() - 1) {
    line_end_ = '\r';
  }
}

LineReader::~LineReader() = default;

std::optional<std::string> LineReader::next() {
  if (stream_->peek().empty()) return std::nullopt;
  std::string line;
  for (std::string_view chunk; !(chunk = stream_->peek()).empty();) {
    const std::string_view part = chunk.substr(0, chunk.find(line_end_));
    const bool is_complete = part.size() < chunk.size();
    line += part;
    stream_->consume(part.size() + (is_complete ? 1 : 0));
    if (is_complete) break;
    if (line.size() > kChunkSize && line.size() > largest_record()) {
      throw DataLossError(fmt::format("Cannot read \"{}\": a line is longer than {} bytes.",
                                      path_.string(), largest_record()));
    }
  }
  if (line_end_ == '\r' && stream_->peek().starts_with('\n')) stream_->consume(1);
  std::erase(line, '\r');
  return line;
}

}  // namespace tideflow::io
