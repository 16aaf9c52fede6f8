// `einsum` and `tensordot`: tensors with labelled axes, contracted in pairs by `matmul`.
#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "ops/definition.h"
#include "ops/einsum_equation.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

using Labels = Ints;

std::int64_t position(const Labels& labels, std::int64_t label) {
  return std::find(labels.begin(), labels.end(), label) - labels.begin();
}

bool has(const Labels& labels, std::int64_t label) {
  return position(labels, label) < std::ssize(labels);
}

/// Those of `labels` that are among `others`, in their own order.
Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](std::int64_t label) { return !has(others, label); });
  return labels;
}

Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](std::int64_t label) { return has(others, label); });
  return labels;
}

template <class List>
List joined(List first, const List& second, const List& third = {}) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

/// A tensor with a label for each axis.
struct Term {
  Tensor value;
  Labels labels;

  Dims sizes(const Labels& wanted) const {
    Dims sizes;
    for (const std::int64_t label : wanted) {
      sizes.push_back(has(labels, label) ? dim(value, position(labels, label)) : Dim(1));
    }
    return sizes;
  }

  /// With its axes in this order. A label that it lacks gets an axis of size 1.
  Tensor arranged(const Labels& order) const {
    Ints perm;
    for (const std::int64_t label : among(order, labels)) perm.push_back(position(labels, label));
    const Tensor moved = std::is_sorted(perm.begin(), perm.end()) ? value : transpose(value, perm);
    return order.size() == labels.size() ? moved : reshape(moved, sizes(order));
  }
};

/// `x`, broadcast to be square in two axes, with zeros off their diagonal. `first` has the size.
Tensor keep_diagonal(const Tensor& x, std::int64_t first, std::int64_t second) {
  const Dim size = dim(x, first);
  const auto positions_along = [&](std::int64_t axis) {
    Dims shape(Ints(x.rank(), 1));
    shape[axis] = size;
    return reshape(range(size, int64), shape);
  };
  return where(equal(positions_along(first), positions_along(second)), x, scalar(0, x.dtype()));
}

Term take_diagonals(Term term) {
  for (std::int64_t axis = std::ssize(term.labels) - 1; axis > 0; --axis) {
    const std::int64_t first = position(term.labels, term.labels[axis]);
    if (first == axis) continue;
    term.value = reduce_sum(keep_diagonal(term.value, first, axis), axis);
    term.labels.erase(term.labels.begin() + axis);
  }
  return term;
}

/// Arranges `term` as `output`, in which a repeated label makes a diagonal.
Tensor arrange_output(const Term& term, const Labels& output) {
  Labels distinct;
  for (const std::int64_t label : output) {
    if (!has(distinct, label)) distinct.push_back(label);
  }
  Tensor result = term.arranged(distinct);
  for (std::int64_t axis = 0; axis < std::ssize(output); ++axis) {
    const std::int64_t first = position(output, output[axis]);
    if (first < axis) result = keep_diagonal(expand_dims(result, axis), first, axis);
  }
  return result;
}

Term sum_all_but(const Term& term, const Labels& kept) {
  Ints axes;
  for (const std::int64_t label : without(term.labels, kept)) {
    axes.push_back(position(term.labels, label));
  }
  if (axes.empty()) return term;
  return {reduce_sum(term.value, axes), among(term.labels, kept)};
}

struct MatrixOperand {
  Tensor value;
  bool transposed;
};

/// As [batch..., rows, columns], or as its transpose if that spares moving the elements.
MatrixOperand as_matrices(const Term& term, const Labels& batch, const Labels& rows,
                          const Labels& columns) {
  const bool transposed =
      !rows.empty() && !columns.empty() && term.labels == joined(batch, columns, rows);
  const Labels& outer = transposed ? columns : rows;
  const Labels& inner = transposed ? rows : columns;
  const Dims matrix{element_count(term.sizes(outer)), element_count(term.sizes(inner))};
  return {reshape(term.arranged(joined(batch, outer, inner)), joined(term.sizes(batch), matrix)),
          transposed};
}

/// The product, summed over every label that is not `kept`.
Term contract(const Term& left, const Term& right, const Labels& kept) {
  const Term a = sum_all_but(left, joined(kept, right.labels));
  const Term b = sum_all_but(right, joined(kept, left.labels));
  const Labels shared = among(a.labels, b.labels);
  const Labels batch = among(shared, kept);
  const Labels summed = without(shared, kept);
  const Labels rows = without(a.labels, shared);
  const Labels columns = without(b.labels, shared);
  const Labels labels = joined(batch, rows, columns);
  if (summed.empty()) return {a.arranged(labels) * b.arranged(labels), labels};

  const MatrixOperand x = as_matrices(a, batch, rows, summed);
  const MatrixOperand y = as_matrices(b, batch, summed, columns);
  const Term product{
      matmul(x.value, y.value, {.transpose_a = x.transposed, .transpose_b = y.transposed}), batch};
  return {reshape(product.value, joined(product.sizes(batch), a.sizes(rows), b.sizes(columns))),
          labels};
}

/// A guess at the number of elements that `contract` would give.
double contracted_size(const Term& a, const Term& b, const Labels& kept) {
  constexpr std::int64_t kTypicalSize = 64;
  double size = 1;
  for (const std::int64_t label : among(joined(a.labels, without(b.labels, a.labels)), kept)) {
    const Term& term = has(a.labels, label) ? a : b;
    size *= static_cast<double>(
        merge_sizes(term.value.shape()[position(term.labels, label)], kTypicalSize));
  }
  return size;
}

Term contract_all(std::vector<Term> terms, const Labels& output) {
  const auto needed_after = [&](std::size_t first, std::size_t second) {
    Labels needed = output;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (i != first && i != second) needed = joined(std::move(needed), terms[i].labels);
    }
    return needed;
  };
  while (terms.size() > 1) {
    std::pair<std::size_t, std::size_t> best{0, 1};
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t second = 1; second < terms.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const double size =
            contracted_size(terms[first], terms[second], needed_after(first, second));
        if (size >= least) continue;
        least = size;
        best = {first, second};
      }
    }
    const auto [first, second] = best;
    terms[first] = contract(terms[first], terms[second], needed_after(first, second));
    terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(second));
  }
  return sum_all_but(terms.front(), output);
}

/// Sizes that are unknown while tracing are checked when the function runs. Otherwise reshaping
/// and broadcasting could hide a mismatch.
void ensure_equal_sizes(std::vector<Term>& terms) {
  std::map<std::int64_t, Dim> sizes;
  for (Term& term : terms) {
    Dims required(Ints(term.labels.size(), -1));
    bool is_in_doubt = false;
    for (std::int64_t axis = 0; axis < std::ssize(term.labels); ++axis) {
      if (is_broadcast_label(term.labels[axis])) continue;
      const Dim size = dim(term.value, axis);
      const auto [entry, is_first] = sizes.emplace(term.labels[axis], size);
      if (is_first) continue;
      required[axis] = entry->second;
      is_in_doubt = is_in_doubt || !size.is_known() || !entry->second.is_known();
    }
    if (is_in_doubt) term.value = ensure_shape(term.value, required);
  }
}

Tensors numeric_operands(const Tensors& given) {
  Tensors operands = adapt_literals(given);
  for (const Tensor& operand : operands) {
    require_same_dtype(operands.front().spec(), operand.spec());
    require_numeric(operand.spec());
  }
  return operands;
}

void check_label_sizes(std::string_view text, const Equation& equation,
                       const std::vector<Shape>& shapes) {
  struct Use {
    std::int64_t size;
    std::size_t operand;
  };
  std::map<std::int64_t, Use> uses;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    for (int axis = 0; axis < shapes[i].rank(); ++axis) {
      const std::int64_t label = equation.inputs[i][axis];
      const std::int64_t size = shapes[i][axis];
      if (size == kUnknown || (is_broadcast_label(label) && size == 1)) continue;
      const Use first = uses.emplace(label, Use{size, i}).first->second;
      if (first.size == size) continue;
      throw ShapeError(fmt::format(
          R"(in "{}", '{}' has size {} in operand {} of shape {}, but {} in operand {} of shape {}.)",
          text, is_broadcast_label(label) ? "..." : std::string(1, static_cast<char>(label)),
          first.size, first.operand, shapes[first.operand], size, i, shapes[i]));
    }
  }
}

Ints distinct_axes(const Ints& axes, const Tensor& x) {
  Ints result;
  for (const std::int64_t axis : axes) {
    const int index = normalize_axis(axis, x.rank());
    if (has(result, index)) {
      throw ShapeError(fmt::format("the axes {} of {} repeat.", to_string(axes), x.spec()));
    }
    result.push_back(index);
  }
  return result;
}

Ints consecutive(std::int64_t first, std::int64_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace

Tensor einsum(std::string_view equation, const Tensors& operands) {
  return composed("einsum", [&] {
    std::vector<Shape> shapes;
    for (const Tensor& operand : operands) shapes.push_back(operand.shape());
    const Equation parsed = parse_equation(equation, shapes);
    check_label_sizes(equation, parsed, shapes);

    std::vector<Term> terms;
    for (const Tensor& value : numeric_operands(operands)) {
      terms.push_back({value, parsed.inputs[terms.size()]});
    }
    ensure_equal_sizes(terms);
    for (Term& term : terms) term = take_diagonals(std::move(term));
    return arrange_output(contract_all(std::move(terms), parsed.output), parsed.output);
  });
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Ints& a_axes, const Ints& b_axes) {
  return composed("tensordot", [&] {
    if (a_axes.size() != b_axes.size()) {
      throw ShapeError(fmt::format("cannot pair the axes {} with {}. Give as many of each.",
                                   to_string(a_axes), to_string(b_axes)));
    }
    const Tensors operands = numeric_operands({a, b});
    const Ints a_paired = distinct_axes(a_axes, a);
    const Ints b_paired = distinct_axes(b_axes, b);
    std::vector<Term> terms{{operands[0], consecutive(0, a.rank())},
                            {operands[1], consecutive(a.rank(), b.rank())}};
    for (std::size_t i = 0; i < a_paired.size(); ++i) {
      if (!may_equal(a.shape()[a_paired[i]], b.shape()[b_paired[i]])) {
        throw ShapeError(fmt::format("axis {} of {} and axis {} of {} differ in size.", a_axes[i],
                                     a.spec(), b_axes[i], b.spec()));
      }
      terms[1].labels[b_paired[i]] = a_paired[i];
    }
    ensure_equal_sizes(terms);
    const Labels kept = without(joined(terms[0].labels, terms[1].labels), a_paired);
    return contract(terms[0], terms[1], kept).value;
  });
}

Tensor tensordot(const Tensor& a, const Tensor& b, std::int64_t count) {
  if (count < 0 || count > std::min(a.rank(), b.rank())) {
    fail<ShapeError>("tensordot", "cannot pair {} axes of {} and {}.", count, a.spec(), b.spec());
  }
  return tensordot(a, b, consecutive(a.rank() - count, count), consecutive(0, count));
}

}  // namespace tideflow
