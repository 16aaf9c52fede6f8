// One trace of a `Function`, for the parts of the library that show or save graphs.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cpu/threads.h"
#include "runtime/program.h"
#include "tideflow/runtime/function.h"

namespace tideflow {

/// What a body can see of its caller, and would build into its graph.
struct Surroundings {
  graph::Scope scope = thread_state().scope;
  std::optional<bool> training = thread_state().training;
  Replication replication = thread_state().replication;
  /// Plans keep their split over threads, on which the last bits of a sum depend.
  int thread_share = cpu::ThreadShare::present();

  bool are_present() const {
    const ThreadState& state = thread_state();
    return training == state.training && replication == state.replication &&
           thread_share == cpu::ThreadShare::present() &&
           graph::path_of(scope) == graph::path_of(state.scope);
  }
};

/// The nests hold symbolic tensors, and so no data.
struct Concrete {
  Nest parameters;
  graph::Specs specs;
  Nest results;
  std::unique_ptr<const Program> program;
  Surroundings surroundings{};
};

using Concretes = std::vector<std::shared_ptr<const Concrete>>;

/// Masks cross into and out of a graph as further tensors, after all the others.
Tensors followed_by_masks(Tensors tensors, const Nest& nest);
/// The inverse of that: `like`, made of `tensors`.
Nest with_tensors_and_masks(const Nest& like, std::span<const Tensor> tensors);
/// Ends a trace with `results` and their masks, and makes `results` a `like` for the above.
Traced finish_with_masks(Trace& trace, Nest& results);

/// A tensor that has only a spec. It can stand for an argument in `FunctionAccess::trace_for`.
Tensor blank_of(TensorSpec spec);
/// The same for each tensor of a nest, and for its mask.
Nest blanks_like(const Nest& nest);
/// Whether no leaf is a variable or an object of the host, which remembering it would keep alive.
bool is_plain(const Nest& nest);

class RetracingWatch;

struct FunctionAccess {
  /// The newest first, but none that only replicas can run.
  static Concretes traces(const Function& function);
  /// Traces the function unless it has been. Only the specs of the arguments matter.
  static std::shared_ptr<const Concrete> trace_for(const Function& function, const Nest& arguments);
  static const FunctionOptions& options(const Function& function);
  static RetracingWatch& retracing(const Function& function);
};

}  // namespace tideflow
