#include "checkpoint/folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "checkpoint/tensorflow_files.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/core/error.h"

namespace tideflow {
namespace {

constexpr std::string_view kIndexName = "checkpoints.txt";
constexpr std::string_view kExtension = ".safetensors";

std::optional<std::string> read_index(const io::Path& directory) {
  try {
    return io::read_file(directory / kIndexName);
  } catch (const NotFoundError&) {
    return std::nullopt;
  }
}

std::vector<io::Path> parse_index(const io::Path& directory, std::string_view text) {
  std::vector<io::Path> files;
  while (!text.empty()) {
    const io::Path name(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(std::min(text.size(), name.native().size() + 1));
    if (name.empty()) continue;
    // Old entries get deleted, so one must never lead out of the folder.
    if (name.has_parent_path() || !name.native().ends_with(kExtension)) {
      throw DataLossError(fmt::format(
          "The index \"{}\" is damaged. Delete it, and the checkpoints are found by their numbers.",
          (directory / kIndexName).string()));
    }
    files.push_back(directory / name);
  }
  return files;
}

std::vector<io::Path> scan(const io::Path& directory) {
  std::vector<std::pair<std::int64_t, io::Path>> found;
  std::error_code error;
  const io::Path folder = directory.empty() ? io::Path(".") : directory;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (const auto name = CheckpointName::of(entry.path())) {
      found.emplace_back(name->number, directory / entry.path().filename());
    }
  }
  std::sort(found.begin(), found.end());
  std::vector<io::Path> files;
  files.reserve(found.size());
  for (auto& [number, file] : found) files.push_back(std::move(file));
  return files;
}

}  // namespace

std::optional<CheckpointName> CheckpointName::of(const io::Path& file) {
  const std::string stem = file.stem().string();
  const std::size_t dash = stem.rfind('-');
  if (file.extension() != kExtension || dash == std::string::npos) return std::nullopt;
  CheckpointName name{.prefix = stem.substr(0, dash)};
  const char* end = stem.data() + stem.size();
  const auto [stop, error] = std::from_chars(stem.data() + dash + 1, end, name.number);
  const bool has_successor = name.number < std::numeric_limits<std::int64_t>::max();
  if (error != std::errc() || stop != end || !has_successor) return std::nullopt;
  return name;
}

std::optional<CheckpointName> CheckpointName::of_prefix(io::Path prefix) {
  return of(prefix += kExtension);
}

std::string CheckpointName::file_name() const {
  return fmt::format("{}-{}{}", prefix, number, kExtension);
}

std::vector<io::Path> list_checkpoints(const io::Path& directory) {
  std::optional<std::string> index = read_index(directory);
  while (true) {
    std::vector<io::Path> files = index ? parse_index(directory, *index) : scan(directory);
    const auto gone = std::erase_if(files, [](const io::Path& file) {
      std::error_code error;
      return !std::filesystem::exists(file, error);
    });
    if (gone == 0) return files;
    // A writer may have saved a newer file and deleted these since the index was read.
    std::optional<std::string> newer = read_index(directory);
    if (newer == index) return files;
    index = std::move(newer);
  }
}

std::vector<io::Path> all_checkpoints(const io::Path& directory,
                                      const std::string& latest_filename) {
  std::vector<io::Path> all = list_tensorflow_checkpoints(directory, latest_filename);
  for (io::Path& file : list_checkpoints(directory)) all.push_back(std::move(file));
  return all;
}

void record_latest(const io::Path& file) {
  const io::Path directory = file.parent_path();
  std::string text;
  for (const io::Path& older : list_checkpoints(directory)) {
    if (older.filename() != file.filename()) text += older.filename().string() + '\n';
  }
  text += file.filename().string() + '\n';
  io::write_atomically(directory / kIndexName, [&](io::OutputFile& index) { index.write(text); });
}

io::Path saved_model_file(const io::Path& path) {
  std::error_code ignored;
  const bool is_folder = is_directory(path, ignored) || (!path.empty() && !path.has_filename());
  return is_folder ? path / "saved_model.safetensors" : path;
}

io::Path with_implied_suffix(const io::Path& path) {
  std::error_code ignored;  // Reading reports it.
  if (io::Path inner = saved_model_file(path); inner != path && exists(inner, ignored))
    return inner;
  if (tensorflow_prefix(path)) {
    throw ValueError(fmt::format(
        "\"{}\" is a TensorFlow checkpoint, which holds weights but no model. Make the model with "
        "its code, and give this path to `load_weights` or to `Checkpoint.restore`.",
        path.string()));
  }
  io::Path suffixed = path;
  suffixed += kExtension;
  return !is_regular_file(path, ignored) && exists(suffixed, ignored) ? suffixed : path;
}

}  // namespace tideflow
