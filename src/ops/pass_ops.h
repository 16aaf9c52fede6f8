// The definitions that passes build nodes from. Each lives with its family.
#pragma once

#include "ops/definition.h"

namespace tideflow {

extern const OpDef kBroadcastTo;
extern const OpDef kConcat;
extern const OpDef kMatmul;
extern const OpDef kReshape;
extern const OpDef kResize;
extern const OpDef kSumTo;
extern const OpDef kTranspose;

}  // namespace tideflow
