// The ops that passes must recognise: those that give a graph its structure, which are defined
// here, and the names and attributes of a few that `ops/` defines.
#pragma once

#include <string_view>

#include "graph/op.h"

namespace tideflow::graph {

/// () {value: Array}
extern const OpDef kConstant;
/// (x) {axis} -> the size of that axis, as an int64 scalar.
extern const OpDef kDimension;
/// () {variable: VariableResource} -> its present value.
extern const OpDef kReadVariable;
/// (value) {variable: VariableResource}
extern const OpDef kAssignVariable;
/// (arguments...) {function: HostFunction} -> its results.
extern const OpDef kHostCall;

/// (inputs...) {body: Region} -> the body's results, computed in one pass over memory.
///
/// Only the compiler makes these. Every node of the body has one output, and all but a concat's
/// have the same, known shape, with at least one element. No value is a string. A node is one of:
/// - an elementwise op, whose inputs are nodes, or parameters that broadcast to that shape;
/// - a `broadcast_to` or a `slice` of a parameter, or a last-axis `concat` that no other node uses;
/// - a product. There is at most one; it is the first node, its operands are parameters 0 and 1,
///   and no other node uses those two.
/// The results are distinct outputs of nodes.
extern const OpDef kFused;

namespace names {

/// (x) {shape}; a view. One size may be -1, for "whatever is left".
inline constexpr std::string_view kReshape = "reshape";
/// (x) {shape}
inline constexpr std::string_view kBroadcastTo = "broadcast_to";
/// (x) {shape}: sums x down to a shape that broadcasts to x's; the adjoint of `broadcast_to`.
inline constexpr std::string_view kSumTo = "sum_to";
/// (x) {perm}
inline constexpr std::string_view kTranspose = "transpose";
/// (x) {begin, size, step}, each with an entry per axis: out[i] = x[begin + i * step]. The rank is
/// kept, every element lies inside x, and a step may be negative.
inline constexpr std::string_view kSlice = "slice";
/// (x) {axis, sizes} -> the consecutive pieces of x along that axis, which is not negative.
inline constexpr std::string_view kSplit = "split";
/// (a, b) {transpose_a, transpose_b}; a product. Leading axes are a batch, and broadcast.
inline constexpr std::string_view kMatmul = "matmul";
/// (parts...) {axis}, which is not negative.
inline constexpr std::string_view kConcat = "concat";
/// (x) {rows: one size} -> x with its first axis cut, or followed by zeros.
inline constexpr std::string_view kResize = "resize";
/// (table, indices) {axis, batch_dims, coordinates, drop_negative}; see `ops/gather_scatter.h`.
inline constexpr std::string_view kGather = "gather";
/// (table, indices, updates) {those of a gather, combine}
inline constexpr std::string_view kScatter = "scatter";
/// (x, y); elementwise.
inline constexpr std::string_view kAdd = "add";
/// (x, y); elementwise.
inline constexpr std::string_view kMultiply = "multiply";
/// (x, y); elementwise.
inline constexpr std::string_view kDivide = "divide";

}  // namespace names
}  // namespace tideflow::graph
