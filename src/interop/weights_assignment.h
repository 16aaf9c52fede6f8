#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tideflow/io/file.h"
#include "tideflow/runtime/module.h"

namespace tideflow {

/// Gathers values for variables, and what is wrong with them, so that all or none are assigned.
class WeightsAssignment {
 public:
  explicit WeightsAssignment(io::Path path) : path_(std::move(path)) {}

  /// Whether it has the shape, and a dtype that converts.
  static bool fits(const Variable& variable, const Array& value);

  /// `source` is the value's name in the file.
  void add(const Variable& variable, const Array& value, const std::string& source);
  /// For a change that is no assignment, and cannot fail.
  void add(std::function<void()> change) { changes_.push_back(std::move(change)); }
  void object(std::string problem) { problems_.push_back(std::move(problem)); }
  /// For what is worth a warning, but no error. `skip_mismatch` silences it.
  void remark(std::string text) { remarks_.push_back(std::move(text)); }

  /// Throws ValueError, listing the problems, unless `skip_mismatch` has it warn of them.
  void commit(bool skip_mismatch) const;

 private:
  io::Path path_;
  std::vector<std::function<void()>> changes_;
  std::vector<std::string> problems_;
  std::vector<std::string> remarks_;
};

/// For a message: the first few, each on a line of its own.
std::string as_lines(const std::vector<std::string>& items);

}  // namespace tideflow
