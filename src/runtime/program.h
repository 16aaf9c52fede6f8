#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/executor.h"
#include "runtime/plan_cache.h"
#include "runtime/trace.h"
#include "tideflow/runtime/profile.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

class ObservedProgram;

/// A traced graph that can be called. It makes a plan for each set of argument shapes, and keeps
/// the most recent. Any number of threads may call it at once.
class Program {
 public:
  /// What a higher layer has worked out from the graph, and wants kept as long as the program.
  struct Derived {
    virtual ~Derived() = default;
  };

  explicit Program(Traced traced);
  /// Treats summaries as any other host calls.
  static constexpr struct AsItIs {
  } kAsItIs{};
  Program(Traced traced, AsItIs);
  ~Program();

  const graph::Graph& graph() const { return traced_.graph; }
  const Tensors& captures() const { return traced_.captures; }
  /// The floating-point variables that it reads.
  const Variables& variables() const { return variables_; }
  /// All that a result can have a gradient for: the arguments, the captures, then the variables.
  Tensors sources(const Tensors& arguments) const;

  /// Calls it as an op would be called: into the present trace, or in view of the tapes.
  Tensors operator()(const Tensors& arguments) const;
  /// Runs it now, unseen by any tape.
  Tensors run(const Tensors& arguments) const;
  Profile profile(const Tensors& arguments, int calls) const;
  std::shared_ptr<const Plan> plan_for(const Tensors& arguments) const;

  /// The program's one `T`, made on first use.
  template <class T>
  T& derived() const {
    std::call_once(derived_once_, [&] { derived_ = std::make_unique<T>(); });
    return dynamic_cast<T&>(*derived_);
  }

 private:
  Tensors execute(const Tensors& arguments) const;

  Traced traced_;
  Variables variables_;
  /// Null unless it has summaries.
  std::unique_ptr<const ObservedProgram> observed_;
  PlanCache plans_;
  ExecutorPool executors_;

  mutable std::once_flag derived_once_;
  mutable std::unique_ptr<Derived> derived_;
};

}  // namespace tideflow
