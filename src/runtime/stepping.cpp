#include "runtime/stepping.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/dispatch.h"
#include "core/format.h"
#include "core/interrupt.h"
#include "tideflow/core/error.h"

namespace tideflow {
namespace {

/// Copies `source`, of shape `sizes`, to the first corner of `target`, of shape `extents`.
template <class T>
void copy_to_corner(const T* source, std::span<const std::int64_t> sizes, T* target,
                    std::span<const std::int64_t> extents) {
  const auto count = [](std::span<const std::int64_t> shape) {
    return Shape(Ints(shape.begin(), shape.end())).size();
  };
  if (sizes.empty() || std::equal(sizes.begin() + 1, sizes.end(), extents.begin() + 1)) {
    std::copy_n(source, count(sizes), target);
    return;
  }
  const std::int64_t source_stride = count(sizes.subspan(1));
  const std::int64_t target_stride = count(extents.subspan(1));
  for (std::int64_t i = 0; i < sizes[0]; ++i) {
    copy_to_corner(source + i * source_stride, sizes.subspan(1), target + i * target_stride,
                   extents.subspan(1));
  }
}

/// Gathers one output of a loop.
class RowStack {
 public:
  RowStack(const TensorSpec& row, bool pads) : row_(row), pads_(pads) {
    if (row.shape.is_known()) stacked_ = Array(graph::stack_of(row, 0));
  }

  /// For when the number of rows is known beforehand.
  void reserve(std::int64_t rows) {
    if (stacked_.defined()) stacked_ = Array(graph::stack_of(row_, rows));
  }

  void put(std::int64_t index, Array row) {
    if (!stacked_.defined()) {
      if (index >= std::ssize(loose_)) loose_.resize(index + 1);
      loose_[index] = std::move(row);
      return;
    }
    if (index >= stacked_.shape()[0]) stacked_.resize(index + 1);
    dispatch(row.dtype(), [&]<class T>() {
      std::copy_n(row.values<T>().data(), row.size(),
                  stacked_.mutable_values<T>().data() + index * row.size());
    });
  }

  Array finish() && {
    if (stacked_.defined()) return std::move(stacked_);
    const TensorSpec largest = {largest_shape(), row_.dtype};
    Array stacked = graph::absent_value(graph::stack_of(largest, std::ssize(loose_)));
    dispatch(row_.dtype, [&]<class T>() {
      T* target = stacked.mutable_values<T>().data();
      for (const Array& row : loose_) {
        copy_to_corner(row.values<T>().data(), row.shape().sizes(), target, largest.shape.sizes());
        target += largest.shape.size();
      }
    });
    return stacked;
  }

 private:
  Shape largest_shape() const {
    Ints sizes = graph::absent_shape(row_).sizes();
    for (const Array& row : loose_) {
      if (!pads_ && row.shape() != loose_[0].shape()) {
        throw ShapeError(fmt::format(
            "A loop cannot stack its outputs, because one step gives {} and another gives {}.",
            loose_[0].spec(), row.spec()));
      }
      std::transform(sizes.begin(), sizes.end(), row.shape().begin(), sizes.begin(),
                     [](std::int64_t a, std::int64_t b) { return std::max(a, b); });
    }
    return sizes;
  }

  TensorSpec row_;
  bool pads_;
  /// If the rows' shape is known. Otherwise they wait in `loose_`.
  Array stacked_;
  Arrays loose_;
};

Array borrow_row(const std::shared_ptr<const Array>& rows, std::int64_t index) {
  TensorSpec spec = graph::row_of(rows->spec());
  const auto* data = static_cast<const std::byte*>(rows->data()) + index * spec.bytes();
  return Array::borrow(std::move(spec), data, rows);
}

std::int64_t checked_steps(graph::Loop loop, const Arrays& inputs) {
  if (loop.steps == graph::kDynamic) loop.steps = graph::size_from(inputs.back());
  std::vector<const TensorSpec*> specs;
  specs.reserve(inputs.size());
  for (std::size_t i = 0; i < loop.body->parameters().size(); ++i) {
    specs.push_back(&inputs[i].spec());
  }
  graph::infer_loop({specs, loop.attrs()});
  return loop.steps;
}

}  // namespace

Arrays step_through(const graph::Loop& loop, Arrays inputs, const RunRegion& run_body) {
  const std::int64_t steps = checked_steps(loop, inputs);
  auto [carries, whole_sliced, invariants] = loop.split(inputs);
  inputs.clear();
  std::vector<std::shared_ptr<const Array>> sliced;
  sliced.reserve(whole_sliced.size());
  for (Array& rows : whole_sliced) sliced.push_back(std::make_shared<const Array>(std::move(rows)));
  std::vector<RowStack> stacks;
  for (std::size_t i = loop.carries; i < loop.body->results().size(); ++i) {
    stacks.emplace_back(loop.body->spec(loop.body->results()[i]), i >= loop.first_residual);
    if (!loop.conditional) stacks.back().reserve(steps);
  }

  for (std::int64_t step = 0; step < steps; ++step) {
    if (loop.conditional && !carries[0].values<bool>()[0]) break;
    poll_interrupt();
    const std::int64_t row = loop.reversed ? steps - 1 - step : step;
    for (const auto& rows : sliced) carries.push_back(borrow_row(rows, row));
    carries.insert(carries.end(), invariants.begin(), invariants.end());
    carries = run_body(carries);
    for (std::size_t i = 0; i < stacks.size(); ++i) {
      stacks[i].put(row, std::move(carries[loop.carries + i]));
    }
    carries.resize(loop.carries);
  }
  for (RowStack& stack : stacks) carries.push_back(std::move(stack).finish());
  return std::move(carries);
}

Arrays branch_outputs(const graph::Branch::Arm& arm, const graph::Specs& specs, Arrays results) {
  Arrays outputs(specs.size());
  for (std::size_t i = 0; i < results.size(); ++i) outputs[arm.outputs[i]] = std::move(results[i]);
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (!outputs[i].defined()) outputs[i] = graph::absent_value(specs[i]);
  }
  return outputs;
}

}  // namespace tideflow
