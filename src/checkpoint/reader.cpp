#include "tideflow/checkpoint/reader.h"

#include <fmt/core.h>

#include <utility>

#include "checkpoint/tensorflow_files.h"
#include "checkpoint/tensorflow_state.h"
#include "io/tensor_bundle.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/core/error.h"

namespace tideflow {

CheckpointReader::CheckpointReader(std::filesystem::path path) : path_(std::move(path)) {
  if (const auto prefix = tensorflow_prefix(path_)) {
    bundle_ = std::make_shared<io::TensorBundle>(*prefix);
    for (const auto& [key, tensor] : bundle_->tensors())
      entries_.emplace(key, Entry{tensor.shape, tensor.dtype, tensor.stored_as});
    return;
  }
  values_ = load_checkpoint(path_);
  for (const auto& [key, value] : values_)
    entries_.emplace(key, Entry{value.shape(), value.dtype(), std::string(name_of(value.dtype()))});
}

std::string CheckpointReader::own_key(const std::string& key) const {
  constexpr std::string_view kEnding = "/.ATTRIBUTES/VARIABLE_VALUE";
  if (bundle_ || entries_.contains(key) || !key.ends_with(kEnding)) return key;
  return key.substr(0, key.size() - kEnding.size());
}

Array CheckpointReader::read(const std::string& key) const {
  if (contains(key)) return bundle_ ? bundle_->read(key) : values_.at(own_key(key));
  throw NotFoundError(fmt::format("The checkpoint \"{}\" has no key \"{}\".", path_.string(), key));
}

std::filesystem::path checkpoint_at(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!is_directory(path, ignored)) return path;
  if (auto latest = latest_checkpoint(path)) return *latest;
  if (auto prefix = tensorflow_prefix(path)) return *prefix;
  const std::vector<io::Path> unlisted = tensorflow_prefixes_in(path);
  if (unlisted.size() == 1) return unlisted[0];
  throw NotFoundError(fmt::format(
      "The folder \"{}\" holds {}.", path.string(),
      unlisted.empty() ? "no checkpoint"
                       : "several checkpoints, but no list of them. Name one by its prefix"));
}

StateDict load_checkpoint_for(const Module& root, const std::filesystem::path& path) {
  const auto prefix = tensorflow_prefix(path);
  return prefix ? read_tensorflow_state(root, *prefix).state : load_checkpoint(path);
}

}  // namespace tideflow
