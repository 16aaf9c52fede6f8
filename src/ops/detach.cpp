#include "ops/detach.h"

#include "ops/definition.h"

namespace tideflow {
namespace {

const OpDef kStopGradient = {
    .name = "stop_gradient",
    .kind = OpKind::view,
    .infer = [](const Signature& s) -> Specs { return {s.input(0)}; },
};

}  // namespace

Tensor detach(const Tensor& x) { return apply(kStopGradient, {x}); }

}  // namespace tideflow
