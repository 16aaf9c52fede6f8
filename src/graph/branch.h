// The op behind `cond` and `case`, as passes see it. `control/` builds its nodes and has its
// gradient.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace tideflow::graph {

namespace names {

/// (choice, operands...) {`Branch`} -> the results of one arm. The choice is an int32 scalar, and
/// one that is out of range takes the last arm.
inline constexpr std::string_view kBranch = "branch";

}  // namespace names

/// The attributes of a branch.
struct Branch {
  struct Arm {
    /// Takes all the operands.
    Region body;
    /// Which output each of its results is. The outputs that it leaves out are zeros, with 0 for
    /// any size that is not known. That is how an arm keeps a value for its own gradient.
    Ints outputs;
  };

  std::vector<Arm> arms;

  static Branch of(const Attrs& attrs);
  Attrs attrs() const;
};

Specs infer_branch(const Signature& use);

}  // namespace tideflow::graph
