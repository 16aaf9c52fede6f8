// Kernels that only move elements. Each describes its two sides as layouts.
#include <algorithm>
#include <utility>

#include "core/dispatch.h"
#include "cpu/kernels.h"
#include "cpu/strided_copy.h"
#include "graph/primitives.h"

namespace tideflow::cpu {
namespace {

/// Fills the output from these places in the input.
Kernel read_from(const KernelSpec& spec, const Layout& source) {
  const TensorSpec& output = spec.outputs[0];
  return {[copy = StridedCopy(output, source, Layout::dense(output.shape))](
              const KernelArgs& args) { copy(args.inputs[0], args.outputs[0]); }};
}

Kernel bind_broadcast_to(const KernelSpec& spec) {
  const Shape& shape = spec.shape(0);
  Layout source = Layout::dense(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) source.strides[axis] = 0;
  }
  source.strides.insert(source.strides.begin(), spec.outputs[0].shape.rank() - shape.rank(), 0);
  return read_from(spec, source);
}

Kernel bind_transpose(const KernelSpec& spec) {
  const Layout dense = Layout::dense(spec.shape(0));
  Layout source;
  for (const std::int64_t axis : spec.attrs.ints("perm")) {
    source.strides.push_back(dense.strides[axis]);
  }
  return read_from(spec, source);
}

/// Where the block that the attributes describe lies in input 0.
Layout block_layout(const KernelSpec& spec) {
  const Ints& begin = spec.attrs.ints("begin");
  const Ints& size = spec.attrs.ints("size");
  const Ints& step = spec.attrs.ints("step");
  Layout layout = Layout::dense(spec.shape(0));
  for (std::size_t axis = 0; axis < begin.size(); ++axis) {
    layout.offset += begin[axis] * layout.strides[axis];
    // A step that is never taken may be large enough to overflow.
    if (size[axis] > 1) layout.strides[axis] *= step[axis];
  }
  return layout;
}

Kernel bind_slice(const KernelSpec& spec) { return read_from(spec, block_layout(spec)); }

Kernel bind_resize(const KernelSpec& spec) {
  const std::int64_t size = spec.outputs[0].shape.size();
  const std::int64_t kept = std::min(size, spec.shape(0).size());
  return dispatch(spec.dtype(0), [&]<class T>() -> Kernel {
    return {[=](const KernelArgs& args) {
      std::fill_n(std::copy_n(args.input<T>(0), kept, args.output<T>()), size - kept, T());
    }};
  });
}

Kernel bind_update_slice(const KernelSpec& spec) {
  StridedCopy copy_block(spec.input(1), Layout::dense(spec.shape(1)), block_layout(spec));
  return {
      .run =
          [copy_all = StridedCopy(spec.input(0)),
           copy_block = std::move(copy_block)](const KernelArgs& args) {
            if (args.outputs[0] != args.inputs[0]) copy_all(args.inputs[0], args.outputs[0]);
            copy_block(args.inputs[1], args.outputs[0]);
          },
      .overwrites = {{.input = 0, .output = 0}},
  };
}

Kernel bind_concat(const KernelSpec& spec) {
  const std::int64_t axis = spec.attrs.integer("axis");
  Layout place = Layout::dense(spec.outputs[0].shape);
  std::vector<StridedCopy> copies;
  copies.reserve(spec.inputs.size());
  for (const TensorSpec* part : spec.inputs) {
    copies.emplace_back(*part, Layout::dense(part->shape), place);
    place.offset += part->shape[axis] * place.strides[axis];
  }
  return {[copies = std::move(copies)](const KernelArgs& args) {
    for (std::size_t part = 0; part < copies.size(); ++part) {
      copies[part](args.inputs[part], args.outputs[0]);
    }
  }};
}

Kernel bind_split(const KernelSpec& spec) {
  const std::int64_t axis = spec.attrs.integer("axis");
  Layout place = Layout::dense(spec.shape(0));
  std::vector<StridedCopy> copies;
  for (const TensorSpec& piece : spec.outputs) {
    copies.emplace_back(piece, place, Layout::dense(piece.shape));
    place.offset += piece.shape[axis] * place.strides[axis];
  }
  return {[copies = std::move(copies)](const KernelArgs& args) {
    for (std::size_t piece = 0; piece < copies.size(); ++piece) {
      copies[piece](args.inputs[0], args.outputs[piece]);
    }
  }};
}

}  // namespace

KernelFamily movement_kernels() {
  return {
      {graph::names::kBroadcastTo, bind_broadcast_to},
      {graph::names::kTranspose, bind_transpose},
      {graph::names::kSlice, bind_slice},
      {graph::names::kResize, bind_resize},
      {"update_slice", bind_update_slice},
      {"concat", bind_concat},
      {"split", bind_split},
  };
}

}  // namespace tideflow::cpu
