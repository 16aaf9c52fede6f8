#include "tideflow/ops/lookup.h"

#include <numeric>

#include "runtime/apply.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/norms.h"

namespace tideflow {

Tensor embedding_lookup(const Tensor& params, const Tensor& ids,
                        const std::optional<double>& max_norm) {
  return composed("embedding_lookup", [&] {
    Tensor rows = gather(params, ids);
    if (!max_norm) return rows;
    Ints row_axes(params.rank() - 1);
    std::iota(row_axes.begin(), row_axes.end(), ids.rank());
    return clip_by_norm(rows, *max_norm, row_axes);
  });
}

}  // namespace tideflow
