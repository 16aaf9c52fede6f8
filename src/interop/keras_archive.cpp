#include "interop/keras_archive.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>
#include <new>
#include <nlohmann/json.hpp>
#include <set>

#include "io/limits.h"
#include "io/zip.h"

namespace tideflow::keras {
namespace {

constexpr const char* kConfigMember = "config.json";
constexpr const char* kMetadataMember = "metadata.json";
constexpr const char* kWeightsMember = "model.weights.h5";
constexpr const char* kOwnVersionKey = "tideflow_version";
constexpr std::string_view kAssetsFolder = "assets/";
/// Lists the keys of the saved model's tensors, and where each lies: weights are stored once.
constexpr const char* kGraphsGroup = "tideflow_graphs";

[[noreturn]] void reject_archive(const io::Path& path, std::string_view cause) {
  throw DataLossError(
      fmt::format("Cannot read \"{}\" as a file of Keras's: {}.", path.string(), cause));
}

nlohmann::json json_or_discarded(std::string_view text) {
  return nlohmann::json::parse(io::is_too_deep(text) ? "" : text, nullptr, false);
}

/// Keras 2 has written backslashes on Windows, and for a while had another name for the layers.
std::string usual_path(std::string path) {
  constexpr std::string_view kOlderLayers = "_layer_checkpoint_dependencies";
  std::ranges::replace(path, '\\', '/');
  for (std::size_t at = 0; (at = path.find(kOlderLayers)) != std::string::npos;) {
    path.replace(at, kOlderLayers.size(), "layers");
  }
  return path;
}

void take_graphs(Archive& archive) {
  io::Hdf5Tree& tree = archive.tree;
  auto group = tree.groups.extract(kGraphsGroup);
  if (group.empty()) return;
  const auto* keys = std::get_if<std::vector<std::string>>(&group.mapped()["keys"]);
  const auto* paths = std::get_if<std::vector<std::string>>(&group.mapped()["paths"]);
  const auto is_there = [&](const std::string& path) { return tree.arrays.contains(path); };
  if (keys == nullptr || paths == nullptr || keys->size() != paths->size() ||
      !std::ranges::all_of(*paths, is_there)) {
    throw ValueError("the list of its graphs is damaged");
  }
  CheckpointFile& graphs = archive.graphs.emplace(CheckpointFile{.is_model = true});
  for (std::size_t i = 0; i < keys->size(); ++i)
    graphs.state[(*keys)[i]] = tree.arrays[(*paths)[i]];
  std::erase_if(tree.arrays,
                [](const auto& entry) { return entry.first.starts_with(kGraphsGroup); });
}

void add_graphs(const CheckpointFile& graphs, io::Hdf5Tree& tree) {
  std::map<const void*, std::string> stored;
  for (const auto& [path, array] : tree.arrays) stored.emplace(array.data(), path);
  std::vector<std::string> keys;
  std::vector<std::string> paths;
  for (const auto& [key, array] : graphs.state) {
    const auto twin = stored.find(array.data());
    const bool is_stored = twin != stored.end() && tree.arrays[twin->second].spec() == array.spec();
    keys.push_back(key);
    paths.push_back(is_stored ? twin->second : fmt::format("{}/{}", kGraphsGroup, paths.size()));
    tree.arrays.emplace(paths.back(), array);
  }
  tree.groups[kGraphsGroup] = {{"keys", keys}, {"paths", paths}};
}

void add_arrays(const io::Path& path, std::string_view bytes, Archive& archive) {
  try {
    add_tree(io::decode_hdf5(bytes), archive);
  } catch (const ValueError& error) {
    reject_archive(path, error.what());
  }
}

Archive read_hdf5(const io::Path& path) {
  Archive archive{.format = KerasFormat::weights};
  add_arrays(path, io::read_file(path), archive);
  archive.version = text_attribute(archive.tree, "", "keras_version");
  archive.is_from_tideflow = !text_attribute(archive.tree, "", kOwnVersionKey).empty();
  archive.config = text_attribute(archive.tree, "", "model_config");
  archive.training_config = text_attribute(archive.tree, "", "training_config");
  return archive;
}

Archive read_shards(const io::Path& index) {
  const auto json = json_or_discarded(io::read_file(index));
  if (json.is_discarded()) reject_archive(index, "it is no valid JSON");
  if (!json.contains("weight_map")) reject_archive(index, "it has no \"weight_map\" of shards");
  std::set<io::Path> names;
  for (const auto& listed : json.at("weight_map")) {
    for (const auto& name : listed) {
      if (!name.is_string() || io::Path(name.get<std::string>()).has_parent_path()) {
        reject_archive(index, "it names a shard that does not lie beside it");
      }
      names.insert(index.parent_path() / name.get<std::string>());
    }
  }
  Archive archive{.format = KerasFormat::weights};
  for (const io::Path& shard : names) add_arrays(shard, io::read_file(shard), archive);
  return archive;
}

std::optional<Archive> read_members(const io::Path& path, const std::vector<std::string>& names,
                                    const std::function<std::string(const std::string&)>& read) {
  const auto has = [&](const char* name) { return std::ranges::count(names, name) > 0; };
  if (!has(kConfigMember) && !has(kWeightsMember)) return std::nullopt;
  if (has("model.weights.npz"))
    reject_archive(path, "its weights are pickled, and code in a file is never run");
  for (const char* name : {kConfigMember, kWeightsMember}) {
    if (!has(name)) reject_archive(path, fmt::format("it lacks \"{}\"", name));
  }
  Archive archive{.config = read(kConfigMember)};
  if (has(kMetadataMember)) {
    const auto metadata = json_or_discarded(read(kMetadataMember));
    const auto version = metadata.find("keras_version");
    if (version != metadata.end() && version->is_string())
      archive.version = version->get<std::string>();
    archive.is_from_tideflow = metadata.contains(kOwnVersionKey);
  }
  for (const std::string& name : names) {
    if (!name.starts_with(kAssetsFolder) || !name.ends_with("vocabulary.txt")) continue;
    archive.assets[usual_path(name.substr(kAssetsFolder.size()))] = read(name);
  }
  add_arrays(path, read(kWeightsMember), archive);
  return archive;
}

std::optional<Archive> read_zip(const io::Path& path) {
  return read_members(path, io::zip_names(path), [&](const std::string& name) {
    io::ZipMember member = io::open_zip_member(path, name);
    // A string that grows takes up to twice its size.
    io::require_memory_for(path, 2 * member.size);
    // Asking for more has the checksum compared.
    return member.bytes.read(member.size + 1);
  });
}

std::optional<Archive> read_folder(const io::Path& folder) {
  std::error_code ignored;
  if (!exists(folder / kConfigMember, ignored)) return std::nullopt;
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, ignored)) {
    names.push_back(entry.path().lexically_relative(folder));
  }
  return read_members(folder, names,
                      [&](const std::string& name) { return io::read_file(folder / name); });
}

std::optional<Archive> read_any_form(const io::Path& path) {
  if (std::error_code ignored; is_directory(path, ignored)) return read_folder(path);
  if (path.string().ends_with(".weights.json")) return read_shards(path);
  const std::string start = io::ByteStream(path).read(32);
  if (start.starts_with(io::kHdf5Signature)) return read_hdf5(path);
  // The first bytes of safetensors are a length, which may read as "PK".
  if (std::optional<Archive> zipped =
          start.starts_with("PK\x03\x04") ? read_zip(path) : std::nullopt) {
    return zipped;
  }
  if (!has_keras_name(path)) return std::nullopt;
  const std::string_view known = start.empty() ? "it is empty" : io::describe_signature(start);
  reject_archive(path, known.empty() ? "it is damaged, or of another format" : known);
}

}  // namespace

void add_tree(io::Hdf5Tree part, Archive& archive) {
  const bool has_list =
      part.groups[""].contains("layer_names") || part.groups[""].contains("layer_names0");
  const bool has_model = part.groups.contains("model_weights") && !part.groups.contains("vars");
  if (archive.format == KerasFormat::weights && (has_list || has_model)) {
    archive.format = has_list ? KerasFormat::legacy_weights : KerasFormat::legacy_model;
  }
  for (auto& [name, array] : part.arrays) {
    archive.tree.arrays[archive.is_legacy() ? name : usual_path(name)] = std::move(array);
  }
  archive.tree.groups.merge(part.groups);
  take_graphs(archive);
}

std::string text_attribute(const io::Hdf5Tree& tree, const std::string& group,
                           const std::string& name) {
  const auto found = tree.groups.find(group);
  if (found == tree.groups.end() || !found->second.contains(name)) return "";
  const auto* text = std::get_if<std::string>(&found->second.at(name));
  return text != nullptr ? *text : "";
}

std::optional<Archive> read_archive(const io::Path& path) {
  const auto named = [&](std::string_view cause) {
    return AllocationError(fmt::format("Cannot read \"{}\": {}", path.string(), cause));
  };
  try {
    return read_any_form(path);
  } catch (const AllocationError& error) {
    throw named(error.what());
  } catch (const std::bad_alloc&) {
    throw named("there is too little memory.");
  }
}

void write_archive(const io::Path& path, Archive archive) {
  if (archive.graphs) add_graphs(*archive.graphs, archive.tree);
  if (archive.format == KerasFormat::legacy_model) {
    io::Hdf5Attributes& root = archive.tree.groups[""];
    root = {{"keras_version", kWrittenVersion},
            {"backend", "tensorflow"},
            {"model_config", archive.config}};
    if (!archive.training_config.empty()) root["training_config"] = archive.training_config;
  }
  if (archive.is_legacy()) archive.tree.groups[""][kOwnVersionKey] = TIDEFLOW_VERSION;
  std::string weights = io::encode_hdf5(archive.tree);
  if (archive.format != KerasFormat::archive) {
    return io::write_atomically(path, [&](io::OutputFile& file) { file.write(weights); });
  }
  const nlohmann::json metadata = {
      {"keras_version", kWrittenVersion},
      {"date_saved", fmt::format("{:%Y-%m-%d@%H:%M:%S}", fmt::gmtime(std::time(nullptr)))},
      {kOwnVersionKey, TIDEFLOW_VERSION}};
  std::map<std::string, std::string> members = {{kMetadataMember, metadata.dump()},
                                                {kConfigMember, archive.config}};
  members[kWeightsMember] = std::move(weights);
  io::write_zip(path, members, /*compress=*/false);
}

}  // namespace tideflow::keras

std::optional<tideflow::KerasFormat> tideflow::keras_format_of(const std::filesystem::path& path) {
  const std::optional<keras::Archive> archive = keras::read_archive(path);
  return archive ? std::optional(archive->format) : std::nullopt;
}
