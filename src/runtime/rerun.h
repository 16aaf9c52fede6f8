#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "runtime/program.h"

namespace tideflow {

/// Runs a graph without its summaries, and then as much of it again as they need. The second run
/// has no other effect: it works on copies of the variables as they were, and is told what each
/// host call returned.
class Rerun {
 public:
  /// `quiet` is the graph of `observed` without its summaries.
  Rerun(const graph::Graph& quiet, const Traced& observed);

  Tensors run(const Tensors& arguments) const;

  /// What a summary should take for the variable: its value or, in a second run, that of its copy.
  static Tensor present_value(const Variable& variable);

 private:
  using Storage = std::shared_ptr<graph::VariableResource>;
  struct Record;

  graph::Graph recording(const graph::Graph& quiet) const;
  graph::Graph repeating(const graph::Graph& observed);
  Arrays load_originals() const;
  void store_copies(const Arrays& values) const;

  static thread_local Record* record;

  /// By the original.
  std::map<Storage, Storage> copies_;
  Program second_;
  Program first_;
  /// Guards the copies.
  mutable std::mutex mutex_;
};

}  // namespace tideflow
