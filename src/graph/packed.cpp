#include "graph/packed.h"

namespace tideflow::graph {

const OpDef kPackWeights = {
    .name = "pack_weights",
    .infer = [](const Signature& s) -> Specs {
      const bool transpose = s.attrs.flag("transpose");
      const std::int64_t rows = s.shape(0)[transpose ? -1 : -2];
      const std::int64_t columns = s.shape(0)[transpose ? -2 : -1];
      return {{{(columns + kPackedColumns - 1) / kPackedColumns, rows, kPackedColumns}, float32}};
    },
};

const OpDef kPackedMatmul = {
    .name = "packed_matmul",
    .kind = OpKind::product,
    .infer = [](const Signature& s) -> Specs {
      Ints sizes = s.shape(0).sizes();
      sizes.back() = s.attrs.integer("columns");
      return {{sizes, float32}};
    },
};

}  // namespace tideflow::graph
