#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tideflow/runtime/nest.h"
#include "tideflow/runtime/ref.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

class Module;

/// A variable that an optimizer keeps for another variable, such as its momentum.
struct Slot {
  Variable owner;
  Variable value;
};

/// Something that a module holds, and its name there. What lies in a list or a dict is named with
/// slashes: "layers/0".
struct Member {
  Member(std::string name, Variable variable);
  Member(std::string name, Ref<Module> child);
  Member(std::string name, Slot slot);

  std::string name;
  std::variant<Variable, Ref<Module>, Slot> value;
};

/// Values by attribute path.
using StateDict = std::map<std::string, Array>;

struct RestoreOptions {
  /// Variables that have no saved value keep their own.
  bool allow_missing = false;
  /// Saved values that have no variable are passed over, like TensorFlow's `expect_partial`.
  bool allow_unused = false;
};

/// A node in the tree of all state. It names its variables, its child modules and its slots.
///
///     struct Classifier : tf::Module {
///       tf::Dense& hidden = add("hidden", tf::Dense({.units = 8}));
///       tf::Variable scale = add("scale", tf::Variable(1.0F));
///     };
///
/// Any number of threads may read a module, but none while another adds to it.
class Module : public Counted {
 public:
  Module() = default;
  /// An empty `name` leaves the choice to the first module that adds this one.
  explicit Module(std::string name) : name_(std::move(name)) {}
  Module(Module&&) noexcept = default;

  /// For messages and name scopes only. Names need not be unique, and are no part of any key.
  std::string name() const { return name_.empty() ? default_name() : name_; }
  /// Names the module, unless it has a name already.
  void suggest_name(std::string_view name);
  /// Of its most derived class, without namespaces: "Dense".
  virtual std::string class_name() const;
  /// The arguments that would make it again, as a dict: see `config.h`.
  virtual Nest config() const { return Nest::dict({}); }

  /// Adds a member and returns it. Throws ValueError if the name is empty or taken.
  Variable add(std::string name, Variable variable);
  /// A temporary moves into this module. Any other object is shared and must outlive this module,
  /// which a data member of a subclass does not.
  template <class T, class Child = std::remove_reference_t<T>>
    requires std::derived_from<Child, Module>
  Child& add(std::string name, T&& child) {
    return add(std::move(name), Ref<Child>(std::forward<T>(child)));
  }
  template <std::derived_from<Module> Child>
  Child& add(std::string name, const Ref<Child>& child) {
    add(Member(std::move(name), Ref<Module>(child)));
    return *child;
  }
  void add(Member member);
  /// Throws ValueError if nothing was added under this name.
  void remove(std::string_view name);

  /// What was added, in order, and then the slots. A subclass that holds state in other ways, as a
  /// Python object does in its attributes, appends that.
  virtual std::vector<Member> members() const;

  /// For a garbage collector: shows each module that this one holds a `Ref` to, once per `Ref`.
  virtual void visit_refs(const std::function<void(Module&)>& visit) const;
  /// For a garbage collector: drops those `Ref`s, after which the module can only be destroyed.
  virtual void clear_refs();

  /// Each variable of the tree once, in Keras's order: a module's trainable variables, its others,
  /// and then its children, all as they are listed.
  Variables variables() const;
  Variables trainable_variables() const;
  Variables non_trainable_variables() const;
  /// Whether a parent lists this module's variables as its own. Checkpoints save them either way.
  virtual bool is_part_of_parent() const { return true; }
  /// Each module below this one once, depth first.
  std::vector<Ref<Module>> submodules() const;

  bool trainable() const { return trainable_; }
  /// Freezes or thaws the whole tree, and variables that are added to it later. One that was made
  /// untrainable stays so. Functions that were already traced do not notice.
  void set_trainable(bool trainable);

  /// Each variable of the tree under its attribute path, such as "model/layers/0/kernel".
  ///
  /// What can be reached in several ways takes the path through the fewest modules, and of those
  /// the first in byte order. A slot's key is "<optimizer's path>/slots/<name>/<owner's path>", so
  /// it is left out if its owner is not in the tree. Throws ValueError if two keys are equal.
  std::map<std::string, Variable> named_variables() const;
  /// The present values of `named_variables()`. Nothing is copied.
  StateDict state() const;
  /// The inverse of `state`. It checks everything first, and on failure changes nothing and throws
  /// ValueError (ShapeError if specs differ), listing every key that is missing, unused or unfit.
  ///
  /// Slots are created as needed. Values for a layer that is not built yet are kept, and are
  /// checked and assigned when it is.
  void set_state(const StateDict& state, const RestoreOptions& options = {});

 protected:
  /// By default the class's name in snake case.
  virtual std::string default_name() const;

  /// The slots that this module keeps for a variable, if it keeps any for it.
  virtual std::vector<std::string> slot_names() const { return {}; }
  /// The slot of this name for `owner`. The first request creates it, as zeros.
  Variable slot(const Variable& owner, std::string_view name);

  /// Whether the module has yet to call `create_variables`, so that `set_state` should keep values
  /// for it.
  virtual bool awaits_variables() const { return false; }
  /// Runs `create`, and gives the variables that it adds the values that were kept for them. If
  /// either step throws, what was added is removed again.
  void create_variables(const std::function<void()>& create);
  /// Whether values are being kept for it.
  bool holds_restored_values() const { return !stand_ins_.empty(); }

 private:
  class Paths;
  class Restoration;

  struct NamedSlot {
    std::string name;
    Slot slot;
  };
  /// Holds a restored value until its variable exists, and owns that variable's slots meanwhile.
  struct StandIn {
    Variable value;
    std::vector<std::shared_ptr<NamedSlot>> slots;
  };

  const std::shared_ptr<NamedSlot>& find_or_add_slot(const Variable& owner, std::string_view name);
  void freeze(const Variable& variable);
  void set_own_trainable(bool trainable);
  void replace_stand_ins(const Variables& older);

  std::string name_;
  bool trainable_ = true;
  std::vector<Member> members_;
  std::vector<std::shared_ptr<NamedSlot>> slots_;
  /// Those that freezing made untrainable, and that thawing therefore makes trainable.
  Variables frozen_;
  /// By path from this module.
  std::map<std::string, StandIn> stand_ins_;
  /// Set from a `set_state` that came before `create_variables` until that has run.
  std::optional<RestoreOptions> restored_with_;
};

}  // namespace tideflow
