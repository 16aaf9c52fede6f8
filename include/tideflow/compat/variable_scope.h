// Variables that are found by name, so that code which is called twice can share them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <vector>

#include "tideflow/compat/variables.h"
#include "tideflow/nn/constraints.h"
#include "tideflow/nn/initializers.h"
#include "tideflow/nn/regularizers.h"

namespace tideflow::v1 {

enum class Reuse : std::uint8_t {
  /// As in the enclosing scope. At the top, each name must be new.
  inherit,
  /// Each name must exist.
  yes,
  /// Either will do. This is `AUTO_REUSE`.
  automatic,
};

/// What `get_variable` falls back on. A scope passes them to those inside.
struct VariableDefaults {
  Reuse reuse = Reuse::inherit;
  std::optional<Initializer> initializer{};
  Regularizer regularizer{};
  std::optional<DType> dtype{};
};

struct VariableScope : VariableDefaults {
  /// A copy, with those of `changes` that are set.
  VariableScope with(const VariableDefaults& changes) const;

  /// The whole path, which leads the names of its variables.
  std::string name{};
  /// The name scope that was opened with it, ending in a slash.
  std::string original_name_scope{};
};

/// This thread's. Setting its `reuse` holds until the scope ends.
const std::shared_ptr<VariableScope>& get_variable_scope();

/// A name for `InVariableScope` that gains a number if the enclosing scope has used it.
struct DefaultName {
  std::string name;
};

/// Enters a variable scope, and a name scope with it, while it lives.
class InVariableScope {
 public:
  explicit InVariableScope(const std::string& name, const VariableDefaults& changes = {});
  explicit InVariableScope(const DefaultName& name, const VariableDefaults& changes = {});
  /// Goes back into a scope, wherever the thread is now.
  explicit InVariableScope(const VariableScope& scope, const VariableDefaults& changes = {},
                           bool opens_name_scope = true);
  ~InVariableScope();
  InVariableScope(const InVariableScope&) = delete;
  InVariableScope& operator=(const InVariableScope&) = delete;

 private:
  struct Saved;
  std::unique_ptr<Saved> outer_;
};

struct GetVariableOptions {
  /// Not needed to reuse a variable, nor with an `initial_value`.
  std::optional<Shape> shape{};
  std::optional<DType> dtype{};
  /// By default the scope's, or else Glorot uniform for floats and zeros for the rest.
  std::optional<Initializer> initializer{};
  Tensor initial_value{};
  /// Its result joins the collection of regularization losses.
  Regularizer regularizer{};
  Constraint constraint{};
  bool trainable = true;
  std::optional<std::vector<std::string>> collections{};
};

/// The variable of this name in the present scope: a new one or, under reuse, the existing one.
/// Throws ValueError if the scope does not allow that, saying where the variable was first made.
Variable get_variable(const std::string& name, const GetVariableOptions& options = {},
                      const std::source_location& caller = std::source_location::current());

/// While it lives, variables that this thread makes are said to come from `place`, such as
/// "model.py:12". A `source_location` counts only if it is the outermost, and so in the user's
/// code.
class MadeAt {
 public:
  explicit MadeAt(std::string place);
  explicit MadeAt(const std::source_location& caller);
  ~MadeAt();
  MadeAt(const MadeAt&) = delete;
  MadeAt& operator=(const MadeAt&) = delete;

 private:
  std::string outer_;
};

/// A scope that is opened at its first use, and reused at each later one, wherever that happens.
/// It lets an object own the variables that its code gets by name.
class Template {
 public:
  /// Unless it `is_exact`, or reuses from the start, the name is a `DefaultName`.
  explicit Template(std::string name, Reuse reuse = Reuse::inherit, bool is_exact = false)
      : name_(std::move(name)), reuse_(reuse), is_exact_(is_exact) {}

  /// Runs `body` in the scope. If it throws the first time, the next call is again the first.
  void operator()(const std::function<void()>& body);
  /// Opens the scope now, or takes this one, in place of where it is first called.
  void settle();
  void settle_in(const VariableScope& scope);

  const std::optional<VariableScope>& scope() const { return scope_; }
  /// The global ones in and below its scope.
  Variables variables() const;

 private:
  std::string name_;
  Reuse reuse_;
  bool is_exact_;
  std::optional<VariableScope> scope_;
  bool was_called_ = false;
};

}  // namespace tideflow::v1
