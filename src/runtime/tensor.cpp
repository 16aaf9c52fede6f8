#include "tideflow/runtime/tensor.h"

#include <atomic>
#include <ostream>
#include <utility>

#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/deferred.h"
#include "runtime/open_graph.h"
#include "runtime/recorder.h"
#include "runtime/tensor_impl.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/mask.h"
#include "tideflow/runtime/traces.h"

namespace tideflow {
namespace {

/// The same tensor to tapes and traces, with something more known about it.
template <class Change>
Tensor annotated(const Tensor& tensor, const Change& change) {
  auto impl = std::make_shared<Tensor::Impl>(tensor.impl());
  change(*impl);
  return Tensor(std::move(impl));
}

}  // namespace

std::uint64_t next_id() {
  static std::atomic<std::uint64_t> last = 0;
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

Tensor make_tensor(Array data, Origin origin) {
  if (!data.defined()) throw ValueError("A tensor cannot be made from an undefined array.");
  auto impl = std::make_shared<Tensor::Impl>();
  impl->data = std::move(data);
  impl->origin = std::move(origin);
  return Tensor(std::move(impl));
}

Tensor make_symbol(TensorSpec spec, std::uint64_t trace, graph::Value value, Origin origin) {
  auto impl = std::make_shared<Tensor::Impl>();
  impl->spec = std::move(spec);
  impl->trace = trace;
  impl->value = value;
  impl->origin = std::move(origin);
  return Tensor(std::move(impl));
}

Tensor without_literal(const Tensor& tensor) {
  if (!tensor.is_literal()) return tensor;
  return annotated(tensor, [](Tensor::Impl& impl) { impl.exact = Array(); });
}

Tensor::Tensor(Array data) : Tensor(make_tensor(std::move(data), {})) {}

Tensor Tensor::literal(Array exact, DType dtype) {
  auto impl = std::make_shared<Impl>();
  impl->data = exact.converted(dtype);
  impl->exact = std::move(exact);
  return Tensor(std::move(impl));
}

Tensor Tensor::real_literal(double value) { return literal(scalar_array(value), float32); }

Tensor Tensor::integer_literal(std::int64_t value) {
  return literal(scalar_array(value), std::in_range<std::int32_t>(value) ? int32 : int64);
}

Tensor Tensor::bool_literal(bool value) { return literal(scalar_array(value), boolean); }

const Tensor::Impl& Tensor::impl() const {
  if (impl_) return *impl_;
  throw ValueError(
      "A tensor is undefined (None). If it is a gradient, the target does not depend on its "
      "source.");
}

std::uint64_t Tensor::id() const { return impl().id; }

const TensorSpec& Tensor::spec() const {
  const Impl& self = impl();
  return self.data.defined() ? self.data.spec() : self.spec;
}

bool Tensor::is_symbolic() const { return impl().trace != 0; }

bool Tensor::is_literal() const { return impl().exact.defined(); }

Tensor Tensor::adapted_to(DType dtype) const {
  // A tape would lose sight of a watched literal, so that one keeps its dtype.
  if (!is_literal() || dtype == this->dtype() || is_watched(*this)) return *this;
  return Tensor(impl_->exact.converted(dtype));
}

const Array& Tensor::array() const {
  const Impl& self = impl();
  if (self.data.defined()) {
    if (const auto graph = self.graph.lock()) graph->note_use_of_data(self.value);
    return self.data;
  }
  if (self.deferred) refuse_deferred(*this);
  if (!self.graph.expired()) {
    throw StateError(
        fmt::format("This {} ({}) has no data: it stands for a value of a graph. Fetch it with a "
                    "session's run.",
                    self.spec, describe_origin(*this)));
  }
  if (is_symbolic()) {
    throw TracingError(
        fmt::format("This {} ({}) has no data: it stands for a value inside a compiled function. "
                    "Return it from "
                    "the function to see its value.",
                    self.spec, describe_origin(*this)));
  }
  std::call_once(self.sparse->densified, [&] {
    const EagerScope eager;
    self.sparse->dense = self.sparse->densify().array();
  });
  return self.sparse->dense;
}

Array Tensor::only_element(DType dtype) const {
  if (array().size() != 1) {
    throw ShapeError(fmt::format("item needs exactly one element, but the tensor is {}.", spec()));
  }
  return array().converted(dtype);
}

std::optional<SparseRows> Tensor::sparse_rows() const {
  if (!impl().sparse) return std::nullopt;
  return impl_->sparse->rows;
}

Tensor scalar(const Tensor& number, DType dtype) {
  if (number.rank() != 0)
    fail<ShapeError>("scalar", "needs one number, but got {}.", number.spec());
  const Tensor::Impl& impl = number.impl();
  return Tensor((number.is_literal() ? impl.exact : number.array()).converted(dtype));
}

Tensor make_sparse(SparseRows rows, TensorSpec spec, std::function<Tensor()> densify) {
  auto sparse = std::make_shared<Tensor::Impl::Sparse>();
  sparse->rows = std::move(rows);
  // A trace drops the dense form if it goes unused, and a tape must see it being made.
  if (!executing_eagerly() || is_watched(sparse->rows.values)) {
    return annotated(densify(), [&](Tensor::Impl& impl) { impl.sparse = sparse; });
  }
  sparse->densify = std::move(densify);
  auto impl = std::make_shared<Tensor::Impl>();
  impl->spec = std::move(spec);
  impl->sparse = std::move(sparse);
  return Tensor(std::move(impl));
}

Tensor with_elements(const Tensor& vector, Tensors scalars) {
  return annotated(vector, [&](Tensor::Impl& impl) { impl.elements = std::move(scalars); });
}

std::span<const Tensor> known_elements(const Tensor& vector) { return vector.impl().elements; }

Tensor with_mask(const Tensor& x, const Tensor& mask) {
  if (is_deferred(x) || is_deferred(mask)) return defer_with_mask(x, mask);
  return annotated(x, [&](Tensor::Impl& impl) { impl.mask = mask; });
}

Tensor mask_of(const Tensor& x) { return is_deferred(x) ? defer_mask_of(x) : x.impl().mask; }

std::string describe_origin(const Tensor& tensor) {
  const Origin& origin = tensor.impl().origin;
  if (origin.op == nullptr) return "an input";
  if (origin.op == &graph::kReadVariable) {
    return fmt::format("the value of variable \"{}\"", *origin.variables[0]);
  }
  std::string text = fmt::format("the result of {}", origin.op->name);
  if (origin.scope) text += fmt::format(" in \"{}\"", *origin.scope);
  std::string_view lead =
      origin.variables[1] ? ", computed from variables" : ", computed from variable";
  for (const auto& name : origin.variables) {
    if (name) text += fmt::format("{} \"{}\"", std::exchange(lead, ","), *name);
  }
  return text;
}

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "None";
  return fmt::format("{} {}", tensor.spec(),
                     tensor.is_symbolic() ? "(symbolic)" : to_string(tensor.array()));
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace tideflow
