#include "tideflow/train/examples.h"

#include "runtime/apply.h"

namespace tideflow {

Batch Batch::unpack(const Nest& data) {
  if (data.kind() != Nest::Kind::list) return {.x = data};
  const std::vector<Nest>& parts = data.items();
  if (parts.empty() || parts.size() > 3) {
    throw ValueError(fmt::format(
        "A batch must be x, (x,), (x, y) or (x, y, sample_weight), but is {}.", to_string(data)));
  }
  return {parts[0], parts.size() > 1 ? parts[1] : Nest(), parts.size() > 2 ? parts[2] : Nest()};
}

Nest Batch::pack() const {
  if (!sample_weight.is_none()) return Nest::list({x, y, sample_weight});
  if (!y.is_none()) return Nest::list({x, y});
  return x.kind() == Nest::Kind::list ? Nest::list(std::vector<Nest>(1, x)) : x;
}

}  // namespace tideflow
