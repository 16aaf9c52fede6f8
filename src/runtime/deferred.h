// The tensors of a functional model. Each has no data, and remembers the call that will compute it.
//
// Calls do not own their layers, so that a layer and a model can keep calls without a cycle, and a
// host's collector need not see them. The tensors that a user holds keep the layers alive instead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "graph/op.h"
#include "runtime/tensor_impl.h"
#include "tideflow/runtime/module.h"

namespace tideflow {

/// Follows a module when it moves.
struct ModuleAnchor {
  /// Null once it is gone.
  Module* module = nullptr;
  std::string last_name;
  /// Whether it was handed over as a `Ref`. A local variable may end before its tensors do.
  bool is_shared = false;
};

struct DeferredCall;

/// One output of a call.
struct Port {
  std::shared_ptr<const DeferredCall> call;
  std::size_t index = 0;
};

/// A call of an op or of a layer. Its nests hold blanks in place of deferred tensors.
struct DeferredCall {
  DeferredCall() = default;
  DeferredCall(const DeferredCall&) = delete;
  DeferredCall& operator=(const DeferredCall&) = delete;
  ~DeferredCall();

  /// Higher than that of any call that it depends on.
  std::uint64_t id = next_id();
  const graph::OpDef* op = nullptr;
  graph::Attrs attrs;
  std::shared_ptr<const ModuleAnchor> layer;
  /// Of an op, its inputs. Of a layer, its inputs and then a dict of its other arguments.
  Nest arguments;
  /// One for each blank in `arguments`. Only an input has none.
  std::vector<Port> sources;
  Nest outputs;
};

struct Deferred {
  Deferred() = default;
  Deferred(const Deferred&) = delete;
  Deferred& operator=(const Deferred&) = delete;
  ~Deferred();

  Port port;
  std::vector<Ref<Module>> layers;
  std::vector<std::shared_ptr<const Deferred>> upstream;
};

/// Stand for `mask_of` and `with_mask` in calls. No graph has them.
extern const graph::OpDef kMaskOf;
extern const graph::OpDef kWithMask;

inline bool is_deferred(const Tensor& x) { return x.defined() && x.impl().deferred != nullptr; }
bool holds_deferred(const Nest& nest);

/// A tensor that is only a spec, and that of its mask.
Tensor make_blank(TensorSpec spec);
Tensor blank_like(const Tensor& x);
/// A deferred tensor is one too.
bool is_blank(const Tensor& x);

/// Throws ValueError for an argument that would differ between runs, but be recorded as a constant.
void require_recordable(const Nest& arguments);
/// Gives `call` these arguments, and returns its `outputs` as deferred tensors.
Nest record(const std::shared_ptr<DeferredCall>& call, const Nest& arguments);
/// `blanks`, with the deferred tensor of the next of `ports` for each blank.
Nest tensors_at(const Nest& blanks, const std::vector<Port>& ports);

/// Records an op, whose `inputs` end in its dynamic sizes.
Tensors defer_op(const graph::OpDef& op, const Tensors& inputs, const graph::Attrs& attrs);
Tensor defer_mask_of(const Tensor& x);
Tensor defer_with_mask(const Tensor& x, const Tensor& mask);
/// Calls a recorded op as if the user had.
Tensors repeat_op(const graph::OpDef& op, Tensors inputs, const graph::Attrs& attrs);

/// Throws StateError: `x` has no value.
[[noreturn]] void refuse_deferred(const Tensor& x);

}  // namespace tideflow
