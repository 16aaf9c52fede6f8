#include "runtime/op_table.h"

#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/pass_ops.h"

namespace tideflow {

const graph::OpTable& op_table() {
  static const graph::OpTable table{.add = kAdd,
                                    .broadcast_to = kBroadcastTo,
                                    .concat = kConcat,
                                    .matmul = kMatmul,
                                    .reshape = kReshape,
                                    .slice = kSlice,
                                    .sum_to = kSumTo,
                                    .transpose = kTranspose};
  return table;
}

}  // namespace tideflow
