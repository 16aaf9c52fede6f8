#include "runtime/op_table.h"

#include "ops/blocks.h"

namespace tideflow {

const graph::OpTable& op_table() {
  static const graph::OpTable table{.slice = kSlice};
  return table;
}

}  // namespace tideflow
