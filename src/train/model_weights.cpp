#include "train/model_weights.h"

#include <algorithm>
#include <array>

#include "checkpoint/checkpoint_file.h"
#include "runtime/apply.h"
#include "tideflow/checkpoint/reader.h"

namespace tideflow {
namespace {

/// Whether it leads into what `compile` gave this model or one inside it.
bool is_training_key(const std::string& key) {
  const std::string path = "/" + key;
  return std::ranges::any_of(
      std::array{"/optimizer/", "/training/progress/", "/training/loss/", "/training/metrics/",
                 "/training/output_losses/"},
      [&](const char* part) { return path.find(part) != std::string::npos; });
}

void drop_unfit_values(StateDict& saved, const StateDict& own) {
  std::string skipped;
  for (const auto& [key, value] : own) {
    const auto found = saved.find(key);
    if (found != saved.end() && found->second.spec() == value.spec()) continue;
    skipped += fmt::format("\n  {}", key);
    saved.erase(key);
  }
  if (!skipped.empty()) warn("These weights have no saved value that fits, and stay:" + skipped);
}

}  // namespace

void save_native_weights(const Model& model, const std::filesystem::path& path) {
  const StateDict values = model.state();
  if (!model.built() &&
      std::ranges::all_of(values, is_training_key, &StateDict::value_type::first)) {
    fail<StateError>("save_weights", "\"{}\" has no weights yet. Build or call it first.",
                     model.name());
  }
  write_checkpoint_file(path, {values});
}

void load_native_weights(Model& model, const std::filesystem::path& path, bool skip_mismatch) {
  if (skip_mismatch && !model.built()) {
    fail<StateError>("load_weights",
                     "`skip_mismatch` needs weights to compare. Build \"{}\" first.", model.name());
  }
  StateDict saved = load_checkpoint_for(model, path);
  const bool has_training =
      std::ranges::any_of(saved, is_training_key, &StateDict::value_type::first);
  try {
    if (has_training) return model.set_state(saved);
  } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch): the weights alone may fit.
  }
  const StateDict own = model.state();
  std::erase_if(saved, [](const auto& entry) { return is_training_key(entry.first); });
  for (const auto& entry : own) {
    if (is_training_key(entry.first)) saved.insert(entry);
  }
  if (skip_mismatch) drop_unfit_values(saved, own);
  composed(fmt::format("Restoring \"{}\"", path.string()),
           [&] { model.set_state(saved, {skip_mismatch, skip_mismatch}); });
  if (has_training && model.compiled() && !skip_mismatch) {
    warn(fmt::format(
        "\"{}\" is compiled otherwise than the model of \"{}\", so it gets only the weights.",
        model.name(), path.string()));
  }
}

}  // namespace tideflow
