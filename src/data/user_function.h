// How a pipeline calls the function that was given to `map` and its kin.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "data/stage.h"
#include "graph/op.h"

namespace tideflow {
class Program;
}

namespace tideflow::data {

/// A function that is compiled for the elements of a dataset if it can be, and otherwise called on
/// each. Any number of threads may call it at once.
class UserFunction {
 public:
  UserFunction(ElementFunction function, const Dataset& input);
  ~UserFunction();

  /// Its random draws follow from the pass and the position alone.
  Nest operator()(const Nest& element, const Pass& pass, std::int64_t position) const;

  bool is_compiled() const { return program_ != nullptr; }
  /// What it returned for tensors with no data, unless it refused them.
  const std::optional<Nest>& traced_result() const { return traced_result_; }
  /// What it returns for the input's first element. If there is none, throws what tracing threw.
  Nest first_result(std::string_view op) const;

  const Source& input() const { return input_.source(); }
  /// The input's, and its own if it may draw.
  const Randomness& randomness() const { return randomness_; }

 private:
  void trace();
  Nest call(const Nest& element) const;
  bool deserves_plan(const Tensors& arguments) const;

  ElementFunction function_;
  Dataset input_;
  std::optional<Nest> traced_result_;
  std::exception_ptr tracing_error_;
  std::unique_ptr<const Program> program_;
  bool may_draw_ = true;
  Randomness randomness_;

  mutable std::mutex mutex_;
  mutable std::vector<graph::Specs> planned_;
};

}  // namespace tideflow::data
