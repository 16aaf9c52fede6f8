#include "checkpoint/tensorflow_files.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/checkpoint_state.h"
#include "io/sorted_table.h"
#include "io/tensor_bundle.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/core/error.h"

namespace tideflow {
namespace {

bool is_file(const io::Path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored);
}

/// TensorFlow 1 lists absolute paths, perhaps of another system. A copy of a folder means its own
/// files, so those come first.
std::optional<io::Path> locate_listed(const io::Path& directory, const std::string& listed) {
  const io::Path beside = directory / listed.substr(listed.find_last_of("/\\") + 1);
  const io::Path written = directory / listed;
  const bool is_absolute = io::Path(listed).is_absolute();
  for (const io::Path& prefix : {is_absolute ? beside : written, is_absolute ? written : beside}) {
    if (is_file(io::bundle_index_path(prefix)) || io::is_sorted_table(prefix)) return prefix;
  }
  return std::nullopt;
}

}  // namespace

std::vector<io::Path> tensorflow_prefixes_in(const io::Path& directory) {
  std::vector<io::Path> prefixes;
  std::error_code ignored;
  for (const auto& file :
       std::filesystem::directory_iterator(directory.empty() ? "." : directory, ignored)) {
    if (file.path().extension() == ".index") prefixes.push_back(directory / file.path().stem());
  }
  return prefixes;
}

std::vector<io::Path> list_tensorflow_checkpoints(const io::Path& directory,
                                                  const std::string& list_name) {
  if (!is_file(directory / list_name)) return {};
  std::vector<std::string> listed;
  try {
    listed = io::read_checkpoint_state(directory / list_name);
  } catch (const DataLossError&) {
    // Otherwise it is some other file of that name.
    if (!tensorflow_prefixes_in(directory).empty()) throw;
  }
  std::vector<io::Path> prefixes;
  for (const std::string& name : listed) {
    if (const std::optional<io::Path> prefix = locate_listed(directory, name)) {
      std::erase(prefixes, *prefix);
      prefixes.push_back(*prefix);
    } else if (&name == &listed.back()) {
      warn_once(fmt::format("\"{}\" names \"{}\" as the latest checkpoint, but that is gone.",
                            (directory / list_name).string(), name));
    }
  }
  return prefixes;
}

std::optional<io::Path> tensorflow_prefix(const io::Path& path) {
  // A shard is enough, so that reading names the index as what is missing.
  const auto is_prefix = [](const io::Path& prefix) {
    return is_file(io::bundle_index_path(prefix)) ||
           is_file(prefix.string() + ".data-00000-of-00001");
  };
  // One of Tideflow's under the same prefix was saved over it.
  if (!is_file(path) && !is_file(path.string() + ".safetensors") && is_prefix(path)) return path;
  const std::string ending = path.extension();
  if (ending == ".index" || ending == ".meta" || ending.starts_with(".data-")) {
    if (io::Path stem = io::Path(path).replace_extension(); is_prefix(stem)) return stem;
  }
  const io::Path folder = path.filename() == "saved_model.pb" ? path.parent_path() : path;
  if (is_file(folder / "saved_model.pb") || is_file(folder / "saved_model.pbtxt")) {
    throw DataLossError(fmt::format(
        "\"{}\" is a TensorFlow SavedModel, whose graphs Tideflow does not run. Make the model "
        "with its code, and restore its weights from the checkpoint \"{}\".",
        path.string(), (folder / "variables" / "variables").string()));
  }
  if (io::is_sorted_table(path)) {
    throw DataLossError(fmt::format(
        "\"{}\" is a TensorFlow checkpoint in the V1 format, which has no \".index\" file. Restore "
        "it in TensorFlow and save it again, which writes the V2 format that Tideflow reads.",
        path.string()));
  }
  return std::nullopt;
}

}  // namespace tideflow
