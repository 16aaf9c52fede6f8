#include "data/elements.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>

#include "core/dispatch.h"
#include "core/interrupt.h"
#include "runtime/apply.h"
#include "runtime/tensor_impl.h"

namespace tideflow::data {
namespace {

Shape with_rows(std::int64_t rows, const Shape& row) {
  Ints sizes = row.sizes();
  sizes.insert(sizes.begin(), rows);
  return sizes;
}

Shape without_rows(const Shape& shape) { return Ints(shape.begin() + 1, shape.end()); }

/// The parts laid end to end, each of which has the shape `row` or is rows of that shape.
Tensor end_to_end(const Tensors& parts, bool are_rows) {
  const auto row_shape = [&](const Tensor& x) {
    return are_rows ? x.shape() : without_rows(x.shape());
  };
  const Shape row = row_shape(parts.front());
  std::int64_t rows = 0;
  for (const Tensor& part : parts) {
    rows += are_rows ? 1 : part.shape()[0];
    if (part.shape() == parts.front().shape() || row_shape(part) == row) continue;
    fail<ShapeError>("batch", "cannot stack elements of the shapes {} and {}. Use padded_batch.",
                     row, row_shape(part));
  }
  Array whole({with_rows(rows, row), parts.front().dtype()});
  dispatch(whole.dtype(), [&]<class T>() {
    T* next = whole.mutable_values<T>().data();
    for (const Tensor& part : parts) {
      next = std::copy_n(part.values<T>().data(), part.array().size(), next);
    }
  });
  return Tensor(std::move(whole));
}

Nest end_to_end(std::span<const Nest> elements, bool are_rows) {
  std::vector<Tensors> columns;
  for (const Nest& element : elements) {
    Tensors tensors = element.flatten();
    columns.resize(tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) columns[i].push_back(std::move(tensors[i]));
  }
  auto column = columns.begin();
  return elements.front().map(
      [&](const Tensor& /*first*/) { return end_to_end(*column++, are_rows); });
}

Tensor copy_rows(const Tensor& table, std::span<const std::int64_t> rows, Shape shape) {
  Array copy({std::move(shape), table.dtype()});
  const std::int64_t width = copy.size() / std::ssize(rows);
  dispatch(table.dtype(), [&]<class T>() {
    const T* first = table.values<T>().data();
    T* next = copy.mutable_values<T>().data();
    for (const std::int64_t row : rows) next = std::copy_n(first + row * width, width, next);
  });
  return Tensor(std::move(copy));
}

struct StaticAsElement {
  Nest operator()(std::monostate /*none*/) const { return {}; }
  Nest operator()(const std::string& text) const { return Tensor(scalar_array(text)); }
  Nest operator()(const Nest::Host& host) const {
    Nest leaf = Nest::of(host);
    if (Dataset::is_dataset(leaf)) return leaf;
    throw DTypeError(fmt::format("A dataset's elements hold tensors, not {}.", to_string(leaf)));
  }
  Nest operator()(const auto& value) const { return without_literal(Tensor(value)); }
};

}  // namespace

Tensor placeholder(TensorSpec spec) { return make_symbol(std::move(spec), next_id(), 0); }

Nest as_element(const Nest& nest) {
  return map_leaves(nest, [](const Nest& leaf) -> Nest {
    if (leaf.kind() == Nest::Kind::tensor) return without_literal(leaf.tensor());
    return std::visit(StaticAsElement(), leaf.static_value());
  });
}

Nest spec_of(const Nest& element) {
  return element.map([](const Tensor& x) { return placeholder(x.spec()); });
}

Nest with_unknown_sizes(const Nest& spec) {
  return spec.map(
      [](const Tensor& x) { return placeholder({Ints(x.rank(), kUnknown), x.dtype()}); });
}

Nest batch_spec(const Nest& spec, std::int64_t size) {
  return spec.map(
      [&](const Tensor& x) { return placeholder({with_rows(size, x.shape()), x.dtype()}); });
}

Nest row_spec(std::string_view op, const Nest& spec) {
  row_count(op, spec);
  return spec.map(
      [](const Tensor& x) { return placeholder({without_rows(x.shape()), x.dtype()}); });
}

std::int64_t row_count(std::string_view op, const Nest& element) {
  const Tensors tensors = element.flatten();
  if (tensors.empty()) fail<ValueError>(op, "{} holds no tensor.", to_string(element));
  std::int64_t count = kUnknown;
  for (const Tensor& x : tensors) {
    if (x.rank() == 0) {
      fail<ShapeError>(op, "a scalar has no rows, but there is one in {}.", to_string(element));
    }
    if (count == kUnknown) count = x.shape()[0];
    if (x.shape()[0] == kUnknown || x.shape()[0] == count) continue;
    fail<ShapeError>(op, "the tensors of {} differ in their number of rows.", to_string(element));
  }
  return count;
}

void require_data(const Nest& element) {
  const Tensors tensors = element.flatten();
  if (std::none_of(tensors.begin(), tensors.end(), std::mem_fn(&Tensor::is_symbolic))) return;
  throw StateError(
      "A dataset that is made from the tensors of a compiled function cannot be read. Make it "
      "outside the function.");
}

bool holds_datasets(const Nest& nest) {
  return Dataset::is_dataset(nest) ||
         std::any_of(nest.items().begin(), nest.items().end(), holds_datasets);
}

void require_tensors(std::string_view op, const Nest& spec) {
  if (!holds_datasets(spec)) return;
  fail<DTypeError>(op, "needs tensors, but the elements are {}. Open the windows with flat_map.",
                   to_string(spec));
}

Nest conformed(std::string_view op, const Nest& spec, const Nest& element) {
  return combine_tensors(op, spec, element, [&](const Tensor& expected, const Tensor& given) {
    Tensor x = without_literal(given.adapted_to(expected.dtype()));
    if (expected.spec().covers(x.spec())) return x;
    constexpr std::string_view kMisfit = "an element holds {} where the element spec says {}.";
    if (x.dtype() != expected.dtype()) fail<DTypeError>(op, kMisfit, x.spec(), expected.spec());
    fail<ShapeError>(op, kMisfit, x.spec(), expected.spec());
  });
}

std::vector<Nest> read_elements(Cursor& cursor, std::int64_t count) {
  std::vector<Nest> elements;
  while (std::ssize(elements) < count) {
    poll_interrupt();
    std::optional<Nest> element = cursor.next();
    if (!element) break;
    elements.push_back(std::move(*element));
  }
  return elements;
}

Nest stack_elements(std::span<const Nest> elements) {
  return end_to_end(elements, /*are_rows=*/true);
}

Nest join_batches(std::span<const Nest> batches) {
  return batches.size() == 1 ? batches.front() : end_to_end(batches, /*are_rows=*/false);
}

Nest row_of(const Nest& table, std::int64_t row) {
  return table.map(
      [&](const Tensor& x) { return copy_rows(x, {&row, 1}, without_rows(x.shape())); });
}

Nest rows_of(const Nest& table, std::span<const std::int64_t> rows) {
  return table.map([&](const Tensor& x) {
    return copy_rows(x, rows, with_rows(std::ssize(rows), without_rows(x.shape())));
  });
}

}  // namespace tideflow::data
