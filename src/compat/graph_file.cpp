#include "compat/graph_file.h"

#include <cstring>

#include "io/bytes.h"
#include "io/limits.h"
#include "runtime/apply.h"
#include "tideflow/io/tfrecord.h"

namespace tideflow::v1 {
namespace {

using saved_model::Json;

// Then come a CRC-32C of the rest, the size of the description, that as JSON, and the tensors.
constexpr std::string_view kGraphFormat = "tideflow.graph 1\n";
constexpr std::size_t kChecksumEnd = kGraphFormat.size() + sizeof(std::uint32_t);
constexpr std::size_t kHeadSize = kChecksumEnd + sizeof(std::uint64_t);

[[noreturn]] void reject_graph(std::string_view cause) {
  throw DataLossError(fmt::format("Cannot read the graph: {}", cause));
}

Array take_tensor(const Json& about, std::string_view& bytes) {
  const DType dtype = dtype_named(about.at("dtype").get<std::string>());
  const Ints sizes = about.at("shape");
  const auto size = io::claimed_bytes(sizes, TensorSpec{{}, dtype}.bytes());
  if (dtype == DType::string || !size || *size > bytes.size()) reject_graph("a tensor is cut.");
  Array array({sizes, dtype});
  if (*size > 0) std::memcpy(array.mutable_data(), bytes.data(), *size);
  bytes.remove_prefix(*size);
  return array;
}

}  // namespace

std::string GraphDef::serialize() const {
  Json json = contents_->description;
  json["tensors"] = Json::object();
  std::string data;
  for (const auto& [key, array] : contents_->tensors) {
    if (array.dtype() == DType::string) {
      fail<DTypeError>("GraphDef", "a variable of strings cannot be saved with its value.");
    }
    json["tensors"][key] = {{"dtype", name_of(array.dtype())}, {"shape", array.shape().sizes()}};
    data += io::bytes_of(array);
  }
  const std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::uint64_t size = text.size();
  const std::string body = fmt::format("{}{}{}", io::bytes_of(size), text, data);
  const std::uint32_t checksum = io::crc32c(body);
  return fmt::format("{}{}{}", kGraphFormat, io::bytes_of(checksum), body);
}

GraphDef GraphDef::parse(std::string_view bytes) {
  if (!bytes.starts_with(kGraphFormat)) {
    reject_graph(
        bytes.starts_with("tideflow.graph ")
            ? "a newer Tideflow wrote it."
            : "it is not Tideflow's. TensorFlow's graphs cannot be imported: build the graph with "
              "its code, and restore its checkpoint. See docs/migrating.md.");
  }
  if (bytes.size() < kHeadSize || io::number_at<std::uint32_t>(&bytes[kGraphFormat.size()]) !=
                                      io::crc32c(bytes.substr(kChecksumEnd))) {
    reject_graph("it is cut or damaged.");
  }
  const auto size = io::number_at<std::uint64_t>(&bytes[kChecksumEnd]);
  bytes.remove_prefix(kHeadSize);
  auto contents = std::make_shared<Contents>();
  try {
    if (io::is_too_deep(bytes.substr(0, size))) reject_graph("it is nested too deeply.");
    contents->description = Json::parse(bytes.substr(0, size));
    bytes = bytes.substr(size);
    for (const auto& [key, about] : contents->description.at("tensors").items()) {
      contents->tensors.emplace(key, take_tensor(about, bytes));
    }
    GraphDef(contents).nodes();  // So that it cannot fail later. Importing checks the rest.
  } catch (const DataLossError&) {
    throw;
  } catch (const std::exception& error) {
    reject_graph(error.what());
  }
  return GraphDef(std::move(contents));
}

std::vector<GraphDef::Node> GraphDef::nodes() const {
  const Json& graph = contents_->description.at("graph");
  std::vector<std::string> types(graph.at("parameters").size(), "Placeholder");
  for (const Json& node : graph.at("nodes")) {
    types.insert(types.end(), node.at("outputs").size(),
                 type_name(node.at("op").get<std::string>()));
  }
  std::vector<Node> named;
  for (std::size_t i = 0; const Json& note : contents_->description.at("values")) {
    const std::size_t value = graph.at("results").at(i++);
    const std::string name = note.at(0);
    if (!name.empty()) named.push_back({name, note.at(1).get<bool>() ? "NoOp" : types.at(value)});
  }
  return named;
}

}  // namespace tideflow::v1
