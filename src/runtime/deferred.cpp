#include "runtime/deferred.h"

#include <algorithm>
#include <limits>
#include <unordered_set>
#include <utility>

#include "graph/primitives.h"
#include "runtime/apply.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

/// No trace ever has this id.
constexpr std::uint64_t kBlankTrace = std::numeric_limits<std::uint64_t>::max();

/// Frees a chain of any length in a loop, where nested destructors would overflow the stack.
void release_in_turn(std::shared_ptr<const void> link) {
  thread_local std::vector<std::shared_ptr<const void>>* waiting = nullptr;
  if (waiting != nullptr) return waiting->push_back(std::move(link));
  std::vector<std::shared_ptr<const void>> links;
  links.push_back(std::move(link));
  waiting = &links;
  while (!links.empty()) {
    const std::shared_ptr<const void> last = std::move(links.back());
    links.pop_back();
  }
  waiting = nullptr;
}

void keep_layer_of(const DeferredCall& call, Deferred& keeper) {
  Module* layer = call.layer ? call.layer->module : nullptr;
  if (layer == nullptr) return;
  if (call.layer->is_shared || layer->host_object() != nullptr) keeper.layers.emplace_back(*layer);
}

Tensor deferred_at(const Tensor& blank, Port port, const std::shared_ptr<const Deferred>& keeper) {
  auto deferred = std::make_shared<Deferred>();
  deferred->port = std::move(port);
  deferred->upstream = {keeper};
  auto impl = std::make_shared<Tensor::Impl>(blank.impl());
  impl->id = next_id();
  impl->deferred = std::move(deferred);
  return Tensor(std::move(impl));
}

Tensor with_blank_mask(const Tensor& x, const Tensor& mask) {
  const Tensor blank = make_blank(x.spec());
  return mask.defined() ? with_mask(blank, make_blank(mask.spec())) : blank;
}

Tensors record_op(const graph::OpDef& op, const Tensors& inputs, const graph::Attrs& attrs,
                  const Tensors& outputs) {
  auto call = std::make_shared<DeferredCall>();
  call->op = &op;
  call->attrs = attrs;
  call->outputs = outputs;
  return record(call, inputs).flatten();
}

}  // namespace

const graph::OpDef kMaskOf = {.name = "mask_of"};
const graph::OpDef kWithMask = {.name = "with_mask"};

DeferredCall::~DeferredCall() {
  for (Port& source : sources) release_in_turn(std::move(source.call));
}

Deferred::~Deferred() {
  for (auto& earlier : upstream) release_in_turn(std::move(earlier));
}

bool holds_deferred(const Nest& nest) {
  if (nest.kind() == Nest::Kind::tensor) return is_deferred(nest.tensor());
  return std::any_of(nest.items().begin(), nest.items().end(), holds_deferred);
}

Tensor make_blank(TensorSpec spec) { return make_symbol(std::move(spec), kBlankTrace, 0); }

Tensor blank_like(const Tensor& x) { return with_blank_mask(x, x.impl().mask); }

bool is_blank(const Tensor& x) { return x.impl().trace == kBlankTrace; }

void require_recordable(const Nest& arguments) {
  const Tensors tensors = arguments.flatten();
  for (const Tensor& x : tensors) {
    if (is_deferred(x)) continue;
    if (x.is_symbolic())
      refuse_deferred(*std::find_if(tensors.begin(), tensors.end(), is_deferred));
    const Origin& origin = x.impl().origin;
    if (origin.variables[0]) {
      throw ValueError(fmt::format(
          "a functional model would keep {} as a constant, and never train or read the variable "
          "again. Use the variable inside the `call` of a layer.",
          describe_origin(x)));
    }
    if (origin.op == &graph::kHostCall && x.spec() == TensorSpec{{2}, int64}) {
      throw ValueError(
          "a functional model would repeat the same random numbers at each call. Draw them inside "
          "the `call` of a layer.");
    }
  }
}

Nest record(const std::shared_ptr<DeferredCall>& call, const Nest& arguments) {
  auto keeper = std::make_shared<Deferred>();
  keep_layer_of(*call, *keeper);
  call->arguments = arguments.map([&](const Tensor& x) {
    if (!is_deferred(x)) return x;
    call->sources.push_back(x.impl().deferred->port);
    keeper->upstream.push_back(x.impl().deferred);
    return blank_like(x);
  });
  std::size_t index = 0;
  return call->outputs.map(
      [&](const Tensor& blank) { return deferred_at(blank, {call, index++}, keeper); });
}

Nest tensors_at(const Nest& blanks, const std::vector<Port>& ports) {
  auto keeper = std::make_shared<Deferred>();
  std::unordered_set<const DeferredCall*> seen;
  std::vector<const std::vector<Port>*> pending = {&ports};
  while (!pending.empty()) {
    const std::vector<Port>& next = *pending.back();
    pending.pop_back();
    for (const Port& port : next) {
      if (!seen.insert(port.call.get()).second) continue;
      keep_layer_of(*port.call, *keeper);
      pending.push_back(&port.call->sources);
    }
  }
  auto port = ports.begin();
  return blanks.map(
      [&](const Tensor& x) { return is_blank(x) ? deferred_at(x, *port++, keeper) : x; });
}

Tensors defer_op(const graph::OpDef& op, const Tensors& inputs, const graph::Attrs& attrs) {
  if (!op.is_pure()) {
    throw ValueError(
        "loops, branches, checks and other effects cannot stand between the layers of a functional "
        "model. Move them into the `call` of a layer.");
  }
  require_recordable(inputs);
  std::vector<const TensorSpec*> operands(inputs.size() - attrs.dynamic_count());
  for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = &inputs[i].spec();
  Tensors outputs;
  for (TensorSpec& spec : op.infer({operands, attrs})) {
    outputs.push_back(make_blank(std::move(spec)));
  }
  return record_op(op, inputs, attrs, outputs);
}

Tensor defer_mask_of(const Tensor& x) {
  const Tensor& mask = x.impl().mask;
  return mask.defined() ? record_op(kMaskOf, {x}, {}, {mask}).front() : Tensor();
}

Tensor defer_with_mask(const Tensor& x, const Tensor& mask) {
  const Tensors inputs = mask.defined() ? Tensors{x, mask} : Tensors{x};
  require_recordable(inputs);
  return record_op(kWithMask, inputs, {}, {with_blank_mask(x, mask)}).front();
}

Tensors repeat_op(const graph::OpDef& op, Tensors inputs, const graph::Attrs& attrs) {
  if (&op == &kMaskOf) return {mask_of(inputs[0])};
  if (&op == &kWithMask) return {with_mask(inputs[0], inputs.size() > 1 ? inputs[1] : Tensor())};
  // A size that is known by now must stay so, for the shapes of what follows.
  if (&op == &graph::kDimension) return {dim(inputs[0], attrs.integer("axis")).tensor()};
  const auto operands_end = inputs.end() - static_cast<std::ptrdiff_t>(attrs.dynamic_count());
  Tensors sizes(operands_end, inputs.end());
  inputs.erase(operands_end, inputs.end());
  return apply_multi(op, std::move(inputs), {attrs, std::move(sizes)});
}

void refuse_deferred(const Tensor& x) {
  throw StateError(fmt::format(
      "This {} comes from an `Input`, and only stands for a value of a functional model. Layers "
      "and plain ops take it as an argument. For anything else, such as a loop, a compiled "
      "function or reading its data, pass it to a layer and work in that layer's `call`.",
      x.spec()));
}

}  // namespace tideflow
