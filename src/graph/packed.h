// A product whose right operand is laid out for the device beforehand, so that a loop pays for that
// once. Only the compiler makes these ops, and only of float32.
#pragma once

#include <cstdint>

#include "graph/op.h"

namespace tideflow::graph {

/// A packed matrix has room for a multiple of this many columns.
inline constexpr std::int64_t kPackedColumns = 64;

/// (b) {transpose} -> the matrix b, or its transpose, as [blocks of columns, rows, kPackedColumns].
/// Only `kPackedMatmul` knows where in that an element lies.
extern const OpDef kPackWeights;

/// (a, packed) {columns} -> [..., depth] times the matrix [depth, columns] that was packed. Its
/// sums may be rounded otherwise than a matmul's.
extern const OpDef kPackedMatmul;

}  // namespace tideflow::graph
