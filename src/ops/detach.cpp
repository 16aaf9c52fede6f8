#include "ops/detach.h"

#include "ops/definition.h"
#include "ops/saved_ops.h"

namespace tideflow {
namespace {

const OpDef kStopGradient = {
    .name = "stop_gradient",
    .kind = OpKind::view,
    .infer = [](const Signature& s) -> Specs { return {s.input(0)}; },
};

}  // namespace

Tensor detach(const Tensor& x) { return apply(kStopGradient, {x}); }

graph::SavedOps detach_ops() { return {{&kStopGradient, 1}}; }

}  // namespace tideflow
