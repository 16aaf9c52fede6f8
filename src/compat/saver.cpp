#include "tideflow/compat/saver.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "checkpoint/checkpoint_file.h"
#include "checkpoint/folder.h"
#include "compat/scope_state.h"
#include "runtime/apply.h"
#include "summary/point.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/compat/variables.h"

namespace tideflow::v1::train {
namespace {

using tideflow::summary::seconds_since_1970;

constexpr std::string_view kValuesSuffix = ".safetensors";
constexpr std::string_view kGraphSuffix = ".meta";

io::Path suffixed(io::Path prefix, std::string_view suffix) { return prefix += suffix; }

io::Path prefix_of(const io::Path& file) {
  std::string name = file.string();
  if (name.ends_with(kValuesSuffix)) name.resize(name.size() - kValuesSuffix.size());
  return name;
}

/// A name that repeats is numbered among all of the graph's, so that a variable always has one key.
std::map<std::string, Variable> keyed_by_name(const Variables& variables, std::size_t skipped = 0) {
  std::map<const Variable::State*, std::string> keys;
  std::map<std::string, int> uses;
  for (const Variables& list : {global_variables(), variables}) {
    for (const Variable& variable : list) {
      if (keys.contains(variable.state().get())) continue;
      const int number = uses[variable.name()]++;
      keys[variable.state().get()] =
          variable.name() + (number > 0 ? fmt::format("#{}", number) : "");
    }
  }
  std::map<std::string, Variable> by_key;
  for (const Variable& x : variables) by_key.emplace(keys.at(x.state().get()).substr(skipped), x);
  return by_key;
}

std::vector<std::pair<Variable, Array>> values_for(const auto& variables, const io::Path& prefix) {
  const CheckpointReader reader(prefix);
  std::vector<std::string> missing;
  for (const auto& [key, variable] : variables) {
    if (!reader.contains(key)) missing.push_back(key);
  }
  if (!missing.empty()) {
    throw NotFoundError(
        fmt::format("Cannot restore \"{}\": it has no value for \"{}\". `list_variables` shows "
                    "what it has, and a Saver can be given just those. Nothing was restored.",
                    prefix.string(), fmt::join(missing, "\", \"")));
  }
  std::vector<std::pair<Variable, Array>> values;
  for (const auto& [key, variable] : variables) {
    const Array& value = values.emplace_back(variable, reader.read(key)).second;
    if (value.spec() == variable.spec()) continue;
    throw ValueError(fmt::format(
        "Cannot restore \"{}\": \"{}\" is {} there, but its variable is {}. Nothing was restored.",
        prefix.string(), key, value.spec(), variable.spec()));
  }
  return values;
}

void start_from(const io::Path& path, const auto& by_key) {
  for (const auto& [variable, value] : values_for(by_key, checkpoint_at(path))) {
    replace_initial_value(variable, value);
  }
}

}  // namespace

struct Saver::State {
  struct Saved {
    io::Path prefix;
    double time = 0;
  };

  /// A graph seldom changes between saves, and copying it takes longer than saving.
  /// It is empty if the graph cannot be saved, which must not cost the values.
  const std::string& serialized(const Graph& graph) {
    std::size_t parts = graph.state().node_count();
    for (const std::string& key : graph.collection_keys()) parts += graph.collection(key).size();
    const std::pair now(graph.state().id(), parts);
    if (std::exchange(graph_version, now) == now) return graph_bytes;
    graph_bytes.clear();
    try {
      graph_bytes = GraphDef(graph).serialize();
    } catch (const ValueError& error) {
      warn_once(fmt::format("A checkpoint is saved without its graph: {}", error.what()));
    }
    return graph_bytes;
  }

  void remember(const io::Path& prefix) {
    std::erase_if(saved, [&](const Saved& old) { return old.prefix == prefix; });
    saved.push_back({prefix, seconds_since_1970()});
  }

  void delete_oldest() {
    constexpr double kSecondsPerHour = 3600;
    for (; options.max_to_keep > 0 && std::ssize(saved) > options.max_to_keep;
         saved.erase(saved.begin())) {
      const Saved& oldest = saved.front();
      if (oldest.time - last_kept > options.keep_checkpoint_every_n_hours * kSecondsPerHour) {
        last_kept = oldest.time;
        continue;
      }
      io::remove_unless_pinned(suffixed(oldest.prefix, kValuesSuffix));
      io::remove_unless_pinned(suffixed(oldest.prefix, kGraphSuffix));
    }
  }

  std::map<std::string, Variable> variables;
  SaverOptions options;
  std::mutex mutex;
  std::vector<Saved> saved;
  double last_kept = seconds_since_1970();
  std::pair<std::uint64_t, std::size_t> graph_version;
  std::string graph_bytes;
};

Saver::Saver() : Saver(global_variables()) {}

Saver::Saver(const Variables& variables, const SaverOptions& options)
    : Saver(keyed_by_name(variables), options) {}

Saver::Saver(std::map<std::string, Variable> by_key, const SaverOptions& options)
    : state_(std::make_shared<State>()) {
  if (by_key.empty()) fail<ValueError>("Saver", "there are no variables to save.");
  if (options.max_to_keep < 0) fail<ValueError>("Saver", "max_to_keep cannot be negative.");
  state_->variables = std::move(by_key);
  state_->options = options;
}

io::Path Saver::save(const Session& session, const io::Path& prefix,
                     const SaveSettings& settings) const {
  io::Path whole = prefix_of(prefix);
  if (const auto& step = settings.global_step) {
    whole += fmt::format("-{:0{}}", *step, state_->options.pad_step_number ? 8 : 1);
  }
  std::vector<Nest> fetches;
  for (const auto& [key, variable] : state_->variables) fetches.push_back(Nest::of(variable));
  const Tensors values = session.run(Nest::list(std::move(fetches))).flatten();
  CheckpointFile contents;
  for (const auto& [key, variable] : state_->variables) {
    contents.state.emplace(key, values[contents.state.size()].array());
  }

  const std::scoped_lock lock(state_->mutex);
  if (whole.has_parent_path()) io::make_directories(whole.parent_path());
  write_checkpoint_file(suffixed(whole, kValuesSuffix), contents);
  if (settings.write_meta_graph && !state_->serialized(session.graph()).empty()) {
    io::write_atomically(suffixed(whole, kGraphSuffix),
                         [&](io::OutputFile& file) { file.write(state_->graph_bytes); });
  }
  if (settings.write_state) {
    record_latest(suffixed(whole, kValuesSuffix));
    state_->remember(whole);
    state_->delete_oldest();
  }
  return whole;
}

void Saver::restore(const Session& session, const io::Path& prefix) const {
  session.load(values_for(state_->variables, prefix));
}

std::vector<io::Path> Saver::last_checkpoints() const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<io::Path> prefixes;
  for (const State::Saved& saved : state_->saved) prefixes.push_back(saved.prefix);
  return prefixes;
}

void Saver::recover_last_checkpoints(const std::vector<io::Path>& prefixes) const {
  const std::scoped_lock lock(state_->mutex);
  for (const io::Path& prefix : prefixes) {
    if (!tensorflow_prefix(prefix)) state_->remember(prefix_of(prefix));
  }
}

void init_from_checkpoint(const io::Path& path,
                          const std::vector<std::pair<std::string, std::string>>& assignments) {
  std::multimap<std::string, Variable> by_key;
  for (const auto& [from, to] : assignments) {
    const std::size_t before = by_key.size();
    const auto lead = [](const std::string& scope) { return scope == "/" ? "" : scope; };
    for (const Variable& variable : global_variables()) {
      const std::string& name = variable.name();
      if (to.ends_with('/') && name.starts_with(lead(to))) {
        by_key.emplace(lead(from) + name.substr(lead(to).size()), variable);
      } else if (name == to) {
        by_key.emplace(from, variable);
      }
    }
    if (by_key.size() == before) {
      fail<ValueError>("init_from_checkpoint", "the graph has no variable for \"{}\".", to);
    }
  }
  start_from(path, by_key);
}

void init_from_checkpoint(const io::Path& path, const Variables& variables) {
  start_from(path, keyed_by_name(variables));
}

std::vector<io::Path> all_checkpoint_prefixes(const io::Path& directory) {
  std::vector<io::Path> all = all_checkpoints(directory);
  std::ranges::transform(all, all.begin(), prefix_of);
  return all;
}

std::optional<io::Path> latest_checkpoint(const io::Path& directory) {
  const std::vector<io::Path> all = all_checkpoint_prefixes(directory);
  if (all.empty()) return std::nullopt;
  return all.back();
}

std::optional<Saver> import_meta_graph(const io::Path& file, ImportOptions options) {
  options.restores_collections = true;
  const std::size_t before = global_variables().size();
  try {
    import_graph_def(GraphDef::parse(io::read_file(file)), options);
  } catch (const DataLossError& error) {
    throw DataLossError(fmt::format("\"{}\": {}", file.string(), error.what()));
  }
  Variables added = global_variables();
  added.erase(added.begin(), added.begin() + static_cast<std::ptrdiff_t>(before));
  if (added.empty()) return std::nullopt;
  const std::size_t scope = scoped_name("").size();
  const std::size_t lead =
      options.name.empty() ? scope : added[0].name().find('/', scope + options.name.size()) + 1;
  return Saver(keyed_by_name(added, lead));
}

}  // namespace tideflow::v1::train
