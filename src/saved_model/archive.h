// Between a saved model's parts and the JSON and tensors of its file.
#pragma once

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <unordered_map>

#include "runtime/concrete.h"
#include "tideflow/saved_model/loaded.h"

namespace tideflow::saved_model {

using Json = nlohmann::json;

/// Every failure is a ValueError that says what cannot be saved.
class ArchiveWriter {
 public:
  /// `keys` are those of the tree. Other variables get keys as they are met.
  explicit ArchiveWriter(const std::map<std::string, Variable>& keys);

  Json function(const SavedFunction& function);
  /// Its parameters after the first `arguments` become the constants `captures`.
  Json graph(const graph::Graph& graph, const Tensors& captures, std::size_t arguments);
  /// Tensors give only their specs.
  Json nest(const Nest& nest);
  /// Its key.
  std::string variable(const Variable& variable);

  /// By key: those that were asked for, and all of the tree.
  const std::map<std::string, Variable>& variables() const { return variables_; }
  /// The constants of the graphs.
  const StateDict& constants() const { return constants_; }

 private:
  Json attrs(const graph::Attrs& attrs);
  Json attr(const graph::Attr& attr);
  Json resource(const std::shared_ptr<graph::Resource>& resource);
  Json constant(const Array& array);

  std::map<std::string, Variable> variables_;
  std::unordered_map<const Variable::State*, std::string> keys_;
  StateDict constants_;
  /// By hash, so that each is stored once.
  std::unordered_multimap<std::size_t, std::pair<Array, Json>> stored_;
};

/// Throws ValueError unless a file can hold the function's graphs.
void require_savable(const SavedFunction& function);

/// It trusts nothing. A failure is an `Error`, or an exception of the JSON library or the standard
/// one.
class ArchiveReader {
 public:
  ArchiveReader(const StateDict& tensors, std::function<Variable(const std::string& key)> variable)
      : tensors_(tensors), variable_(std::move(variable)) {}

  SavedFunction function(const std::string& name, const Json& json) const;
  graph::Graph graph(const Json& json, int depth = 0) const;
  Nest nest(const Json& json, int depth = 0) const;

 private:
  graph::Attrs attrs(const Json& json, int depth) const;
  graph::Attr attr(const std::string& type, const Json& json, int depth) const;
  Array constant(const Json& json) const;
  void add_node(graph::Graph& graph, const Json& json, int depth) const;

  const StateDict& tensors_;
  std::function<Variable(const std::string&)> variable_;
};

}  // namespace tideflow::saved_model
