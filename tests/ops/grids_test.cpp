#include "tideflow/ops/grids.h"

#include "ops/tabulate.h"

namespace tideflow::testing {
namespace {

/// Input `i` runs along axis `axes[i]`.
void check_meshgrid(GridIndexing indexing, const Ints& axes) {
  const auto reference = [&](const NdArrays& in) {
    Ints grid(in.size());
    for (std::size_t i = 0; i < in.size(); ++i) grid[axes[i]] = in[i].shape.size();
    NdArrays results;
    for (std::size_t i = 0; i < in.size(); ++i) {
      results.push_back(tabulate(grid, [&](const Ints& at) { return in[i].values[at[axes[i]]]; }));
    }
    return results;
  };
  check_op({.op = [&](const Tensors& in) { return meshgrid(in, indexing); },
            .reference = reference,
            .inputs = {{{2}, {3}, {4}}, {{2, 2}, Input(), {3}}, {{2}, {0}, {1}}}});
}

TEST(Meshgrid, RepeatsEachInputAlongTheOthers) {
  check_meshgrid(GridIndexing::xy, {1, 0, 2});
  check_meshgrid(GridIndexing::ij, {0, 1, 2});
}

TEST(Meshgrid, TakesOneInputOrNone) {
  EXPECT_TRUE(is_close(meshgrid({counting({3})}).at(0), counting({3})));
  EXPECT_TRUE(meshgrid({}).empty());
}

}  // namespace
}  // namespace tideflow::testing
