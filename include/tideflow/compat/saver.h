#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tideflow/compat/graph_def.h"
#include "tideflow/compat/session.h"

namespace tideflow::v1::train {

struct SaverOptions {
  /// How many of the checkpoints that it saved are kept. With 0, all are.
  std::int64_t max_to_keep = 5;
  /// One that would be deleted stays if it is this much younger than the last that stayed.
  double keep_checkpoint_every_n_hours = 10'000;
  /// Writes the step with eight digits.
  bool pad_step_number = false;
};

struct SaveSettings {
  /// Follows the prefix, after a dash.
  std::optional<std::int64_t> global_step{};
  /// Also writes the graph, as "<prefix>.meta".
  bool write_meta_graph = true;
  /// Makes it the latest checkpoint of its folder.
  bool write_state = true;
};

/// Saves a session's variables by their names, and restores them from its own files or
/// TensorFlow's. Copies are the same saver.
class Saver {
 public:
  /// Of the default graph's global variables, as they are now.
  Saver();
  /// Names that repeat, as those of layers' weights may, gain a number. Throws ValueError if there
  /// are no variables.
  explicit Saver(const Variables& variables, const SaverOptions& options = {});
  explicit Saver(std::map<std::string, Variable> by_key, const SaverOptions& options = {});

  /// Writes "<prefix>.safetensors", atomically, and returns the prefix.
  std::filesystem::path save(const Session& session, const std::filesystem::path& prefix,
                             const SaveSettings& settings = {}) const;
  /// Throws NotFoundError for a variable that has no value there, and ValueError for one that does
  /// not fit. Nothing has changed then.
  void restore(const Session& session, const std::filesystem::path& prefix) const;

  /// The prefixes that it has saved and not deleted, oldest first.
  std::vector<std::filesystem::path> last_checkpoints() const;
  /// Takes these for its own, to be deleted in their turn. It never deletes TensorFlow's.
  void recover_last_checkpoints(const std::vector<std::filesystem::path>& prefixes) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Changes the initialisers of global variables, to assign the values in a checkpoint, or in a
/// folder's latest. Each pair is a key there and a variable's name, or two scopes that end in a
/// slash, where "/" is the top. It throws as `Saver::restore` does.
void init_from_checkpoint(const std::filesystem::path& path,
                          const std::vector<std::pair<std::string, std::string>>& assignments);

/// The same for these variables, by the keys that a `Saver` of them would use.
void init_from_checkpoint(const std::filesystem::path& path, const Variables& variables);

/// The prefixes of a folder's checkpoints, oldest first, and the newest of them.
std::vector<std::filesystem::path> all_checkpoint_prefixes(const std::filesystem::path& directory);
std::optional<std::filesystem::path> latest_checkpoint(const std::filesystem::path& directory);

/// Adds to the default graph the one in a ".meta" file of `Saver::save`. Returns a saver for its
/// variables, if it has any.
std::optional<Saver> import_meta_graph(const std::filesystem::path& file,
                                       ImportOptions options = {.name = ""});

}  // namespace tideflow::v1::train
