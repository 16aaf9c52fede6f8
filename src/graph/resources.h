// What effects act on: variables, and functions on the host.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "graph/graph.h"
#include "tideflow/core/array.h"

namespace tideflow::graph {

class VariableResource;

struct VariableStorage {
  std::mutex mutex{};
  Array value;
};

/// Says where one thread finds the values of variables.
class VariableView {
 public:
  /// Of this thread. Without one, it uses the storage that all threads share.
  static VariableView*& present();

  virtual ~VariableView() = default;
  virtual VariableStorage& storage_of(VariableResource& variable) = 0;
};

/// What holds the value of a variable. Its spec never changes.
class VariableResource : public Resource {
 public:
  VariableResource(std::string name, Array value)
      : name_(std::move(name)), spec_(value.spec()), shared_{.value = std::move(value)} {}

  const std::string& name() const override { return name_; }
  const TensorSpec& spec() const { return spec_; }

  /// Throws if a value of this spec cannot be the variable's, even once its sizes are known.
  void require_assignable(const TensorSpec& spec) const;

  Array load();
  /// Throws unless `value` has the variable's spec.
  void store(Array value);

  /// An update in place holds this for as long as it writes, so that no reader sees it half done.
  std::mutex& mutex() { return storage().mutex; }
  /// The caller holds `mutex()`.
  Array& locked_value() { return storage().value; }

  VariableStorage& shared_storage() { return shared_; }

 private:
  VariableStorage& storage();

  std::string name_;
  TensorSpec spec_;
  VariableStorage shared_;
};

/// What a host function may do to variables. After one that writes, a graph reads them all again.
enum class VariableAccess : std::uint8_t {
  reads,
  /// It takes no arguments, and writes only the int64 state of a random stream. Its results are
  /// keys, which depend on nothing but the draws before it.
  draws,
  writes,
};

/// Code that a graph calls but knows nothing about: a summary, a random stream, a user's callback.
/// Host calls are never dead and keep their order. They run on the thread that called the graph.
class HostFunction : public Resource {
 public:
  using Body = std::function<Arrays(const Arrays& arguments)>;

  HostFunction(std::string name, Specs results, VariableAccess access, Body body,
               std::optional<Attrs> recipe = {})
      : name_(std::move(name)),
        results_(std::move(results)),
        access_(access),
        body_(std::move(body)),
        recipe_(std::move(recipe)) {}

  const std::string& name() const override { return name_; }
  const Specs& results() const { return results_; }
  VariableAccess access() const { return access_; }
  /// The settings from which a loader can make it again, by its name. Without them a graph that
  /// calls it cannot be saved.
  const std::optional<Attrs>& recipe() const { return recipe_; }

  /// Runs the body and checks what it returns against `results()`.
  Arrays operator()(const Arrays& arguments) const;

 private:
  std::string name_;
  Specs results_;
  VariableAccess access_;
  Body body_;
  std::optional<Attrs> recipe_;
};

/// Of a `read_variable` or an `assign_variable`.
VariableResource& variable_of(const Attrs& attrs);
/// Of a `host_call`.
const HostFunction& host_function_of(const Attrs& attrs);

}  // namespace tideflow::graph
