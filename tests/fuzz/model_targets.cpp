// The formats that describe a model or a graph in JSON. An input is one JSON document with that
// description and the file's tensors. What loads is also run.
#include <nlohmann/json.hpp>

#include "checkpoint/checkpoint_file.h"
#include "compat/graph_file.h"
#include "fuzz/programs.h"
#include "fuzz/targets.h"
#include "interop/keras_load.h"
#include "io/bytes.h"
#include "io/limits.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

using Json = nlohmann::json;

/// More would only be slower.
constexpr std::int64_t kMostElements = 4096;

/// Gives what `read` makes of the document. An input of another form is refused as a reader would.
template <class Read>
auto from_document(std::string_view input, const Read& read) {
  if (io::is_too_deep(input)) throw ValueError("it is nested too deeply");
  try {
    return read(Json::parse(input));
  } catch (const Json::exception& error) {
    throw ValueError(error.what());
  }
}

void require_small(const Shape& shape) {
  const auto is_large = [](std::int64_t size) { return size > kMostElements; };
  if (shape.size() > kMostElements || std::ranges::any_of(shape, is_large)) {
    throw ValueError("a tensor is too large");
  }
}

/// Each is its dtype, its sizes, and some values, which repeat to fill it.
StateDict tensors_from(const Json& json) {
  StateDict tensors;
  for (const auto& [key, about] : json.items()) {
    Array array({about.at(1).get<Ints>(), float64});
    require_small(array.shape());
    const Json& values = about.at(2);
    for (std::size_t i = 0; double& value : array.mutable_values<double>()) {
      value = values.at(i++ % std::max<std::size_t>(values.size(), 1));
    }
    tensors[key] = cast(Tensor(array), dtype_named(about.at(0).get<std::string>())).array();
  }
  return tensors;
}

Json tensors_as_json(const StateDict& tensors) {
  Json json = Json::object();
  for (const auto& [key, array] : tensors) {
    const Tensor wide = cast(Tensor(array), float64);
    std::vector<double> values(wide.values<double>().begin(), wide.values<double>().end());
    if (is_floating(array.dtype())) values.resize(std::min<std::size_t>(values.size(), 1));
    for (double& value : values) value = std::clamp(value, -1e30, 1e30);
    json[key] = Json::array({name_of(array.dtype()), array.shape().sizes(), values});
  }
  return json;
}

Tensor example_of(const Tensor& blank) {
  Ints sizes = blank.shape().sizes();
  std::ranges::replace(sizes, kUnknown, 2);
  require_small(sizes);
  if (blank.dtype() == DType::string) return Tensor(Array({sizes, DType::string}));
  return ones(Shape(sizes), blank.dtype());
}

/// A node lists its outputs, which would refuse most changes before any kernel saw them.
void forget_output_sizes(Json& json) {
  if (json.contains("op") && json.contains("outputs")) {
    for (Json& output : json["outputs"]) std::fill(output[1].begin(), output[1].end(), kUnknown);
  }
  if (!json.is_structured()) return;
  for (Json& item : json) forget_output_sizes(item);
}

std::string graph_document(Json description, const StateDict& tensors) {
  forget_output_sizes(description);
  return Json{{"description", description}, {"tensors", tensors_as_json(tensors)}}.dump();
}

void run_loaded(Module& root) {
  for (const auto& [name, function] : dynamic_cast<saved_model::SavedParts&>(root).functions()) {
    const Nest arguments = function.signatures().at(0).map(example_of);
    function(arguments.items());
    // Its gradient is made from the loaded nodes.
    GradientTape tape;
    Tensors inputs = arguments.flatten();
    std::erase_if(inputs, [](const Tensor& x) { return !is_floating(x.dtype()); });
    for (const Tensor& x : inputs) tape.watch(x);
    tape.gradient(function(arguments.items()).flatten(), inputs);
  }
  auto* model = dynamic_cast<saved_model::LoadedModel*>(&root);
  if (model == nullptr) return;
  read_in_each_way(
      [&] { model->predict_on_batch(model->input_signature().map(example_of)); },
      [&] {
        model->train_on_batch(Batch::unpack(model->batch_signature().pack().map(example_of)));
      });
}

void read_saved_model(std::string_view input) {
  const io::Path path = scratch() / "model.safetensors";
  write_checkpoint_file(path, from_document(input, [](const Json& json) {
                          StateDict state = tensors_from(json.at("tensors"));
                          const std::string text = json.at("description").dump();
                          state[std::string(kModelKey)] =
                              constant(std::vector<std::uint8_t>(text.begin(), text.end())).array();
                          return CheckpointFile{.state = state, .is_model = true};
                        }));
  const Ref<Module> root = saved_model::load(path);
  const auto* parts = dynamic_cast<saved_model::SavedParts*>(root.get());
  if (parts == nullptr) return;
  if (!parts->functions().contains("about")) return run_loaded(*root);
  const agents::Policy policy = agents::load_policy(path);
  policy.act(policy.observation_space().sample(0));
}

Tensor with_its_gradient(const std::function<Tensor(const Tensor&)>& program, const Tensor& x) {
  GradientTape tape;
  tape.watch(x);
  return tape.gradient(program(x), x);
}

Batch example_batch(Model& model) {
  return {inference_inputs(model).map(example_of), ones({2, 2})};
}

Inputs saved_model_seeds() {
  const io::Path path = scratch() / "seed.safetensors";
  Inputs seeds;
  const auto add_seed = [&] {
    StateDict state = read_checkpoint_file(path).state;
    const Json description = Json::parse(io::bytes_of(state.at(std::string(kModelKey))));
    state.erase(std::string(kModelKey));
    state.erase("__model__/config");
    seeds.push_back(graph_document(description, state));
  };
  const auto add_function = [&](const std::function<Tensor(const Tensor&)>& body, Shape shape) {
    Module root;
    saved_model::save(root, path,
                      {{"f", function(body, {.input_signature = {{{std::move(shape)}}}})}});
    add_seed();
  };
  for (const auto& program : small_programs()) {
    add_function(program, {kUnknown, 4});
    add_function([&](const Tensor& x) { return with_its_gradient(program, x); }, {2, 4});
  }
  const Ref<Model> model = small_models().front();
  model->compile({.optimizer = SGD({.momentum = 0.5}), .loss = "mse", .metrics = {"mae"}});
  model->train_on_batch(example_batch(*model));
  model->save(path);
  add_seed();
  agents::DQN(agents::CartPole(), {.hidden_units = {2}, .replay_capacity = 1000})
      .export_policy(path);
  add_seed();
  return seeds;
}

void read_graph(std::string_view input) {
  const auto contents = from_document(input, [](const Json& json) {
    return std::make_shared<v1::GraphDef::Contents>(v1::GraphDef::Contents{
        json.at("description").get<Json::object_t>(), tensors_from(json.at("tensors"))});
  });
  const v1::GraphDef parsed = v1::GraphDef::parse(v1::GraphDef(contents).serialize());
  parsed.nodes();
  const v1::Graph graph;
  const v1::GraphScope building(graph);
  const Tensors found = v1::import_graph_def(
      parsed, {.return_elements = {"x:0", "y:0", "step"}, .restores_collections = true});
  const v1::Session session;
  session.run(v1::global_variables_initializer());
  session.run(found, {{found[0], example_of(found[0])}});
}

Inputs graph_seeds() {
  Inputs seeds;
  for (const Shape& shape : {Shape{kUnknown, 2}, Shape{2}}) {
    const v1::Graph graph;
    const v1::GraphScope building(graph);
    const Tensor x = v1::placeholder({shape}, "x");
    const Variable w =
        v1::variable(shape.is_known() ? ones({2}) : random::normal({2}), {.name = "w"});
    v1::train::gradient_descent(0.5).minimize(v1::named(reduce_sum(w * x), "y"), {.name = "step"});
    const v1::GraphDef saved(graph);
    seeds.push_back(graph_document(saved.contents().description, saved.contents().tensors));
  }
  return seeds;
}

/// What a ".keras" file holds or, with "legacy", an ".h5" file. Their bytes are for libzip and HDF5
/// to parse, which would take most of the time.
keras::Archive archive_from(const Json& json) {
  keras::Archive archive{.version = json.at("version"), .config = json.at("config").dump()};
  io::Hdf5Tree tree{.arrays = tensors_from(json.at("arrays"))};
  for (const auto& [path, attributes] : json.at("groups").items()) {
    for (const auto& [name, value] : attributes.items()) {
      tree.groups[path][name] = value.is_array() ? io::Hdf5Attribute(value.get<Inputs>())
                                                 : io::Hdf5Attribute(value.get<std::string>());
    }
  }
  if (json.contains("legacy")) {
    archive.format = KerasFormat::legacy_model;
    archive.training_config = json.at("legacy").dump();
  }
  keras::add_tree(std::move(tree), archive);
  return archive;
}

void read_keras(std::string_view input) {
  const Ref<Model> model = keras::model_in(from_document(input, archive_from), "fuzzed", {});
  (*model)(inference_inputs(*model).map(example_of));
}

Inputs keras_seeds() {
  Inputs seeds;
  for (const Ref<Model>& model : small_models()) {
    if (seeds.size() < 4) {
      model->compile({.optimizer = Adam(), .loss = "mse", .metrics = {"mae"}});
      model->train_on_batch(example_batch(*model));
    }
    for (const char* name : {"seed.keras", "seed.h5"}) {
      model->save(scratch() / name);
      const keras::Archive archive = keras::read_archive(scratch() / name).value();
      Json json = {{"version", archive.version},
                   {"config", Json::parse(archive.config)},
                   {"arrays", tensors_as_json(archive.tree.arrays)},
                   {"groups", Json::object()}};
      for (const auto& [path, attributes] : archive.tree.groups) {
        for (const auto& attribute : path.empty() ? io::Hdf5Attributes() : attributes) {
          Json& value = json["groups"][path][attribute.first];
          std::visit([&](const auto& texts) { value = texts; }, attribute.second);
        }
      }
      const std::string& training = archive.training_config;
      if (archive.is_legacy()) json["legacy"] = training.empty() ? Json() : Json::parse(training);
      seeds.push_back(json.dump());
    }
  }
  Json with_graphs = Json::parse(seeds.front());
  with_graphs["groups"]["tideflow_graphs"] = {
      {"keys", Inputs{"kernel"}}, {"paths", Inputs{with_graphs["arrays"].begin().key()}}};
  seeds.push_back(with_graphs.dump());
  return seeds;
}

/// The texts around those documents, byte by byte: Python's JSON, a list of shards, a vocabulary,
/// and what follows the checksum of a graph.
void read_model_text(std::string_view input) {
  const std::string text(input);
  const auto with_vocabulary = [&] {
    static const std::string config = to_json(Sequential{InputLayer(Shape{1}), IntegerLookup()});
    keras::model_in({.config = config, .assets = {{"layers/integer_lookup/vocabulary.txt", text}}},
                    "fuzzed", {});
  };
  const auto as_graph = [&] {
    const std::uint32_t checksum = io::crc32c(input);
    v1::GraphDef::parse(std::string("tideflow.graph 1\n").append(io::bytes_of(checksum)) + text);
  };
  read_in_each_way([&] { keras::model_in({.config = text}, "fuzzed", {}); },
                   [&] { model_from_json(input); },
                   [&] { read_weights(scratch().write("model.weights.json", input)); },
                   with_vocabulary, as_graph);
}

Inputs model_text_seeds() {
  std::string config = to_json(Sequential{InputLayer(Shape{1}), ReLU({.max_value = 7.5})});
  config.replace(config.find("7.5"), 3, "Infinity");
  const v1::Graph graph;
  const v1::GraphScope building(graph);
  v1::named(v1::placeholder({{2}}, "x") * constant({1.0F, 2.0F}), "y");
  const std::string bytes = v1::GraphDef(graph).serialize();
  // A leading space makes the fuzzer change bytes, and not the tree.
  return {' ' + config, R"( {"weight_map": {"/layers/dense": []}})", "-1\r\n3\n4",
          bytes.substr(bytes.find('\n') + 1 + sizeof(std::uint32_t))};
}

}  // namespace

FuzzTargets model_targets() {
  return {{"saved_model", read_saved_model, saved_model_seeds},
          {"graph_def", read_graph, graph_seeds},
          {"keras", read_keras, keras_seeds},
          {"model_text", read_model_text, model_text_seeds}};
}

}  // namespace tideflow::testing
