// Checking, stacking and cutting the nests that datasets deliver.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "data/nest_leaves.h"
#include "tideflow/data/dataset.h"

namespace tideflow::data {

/// `nest` with its numbers, strings and variables as tensors, and every dtype final.
Nest as_element(const Nest& nest);
Nest spec_of(const Nest& element);
Nest with_unknown_sizes(const Nest& spec);
/// The spec of `size` elements stacked.
Nest batch_spec(const Nest& spec, std::int64_t size);
/// The spec of one row. Throws ShapeError for scalars, and for first sizes that differ.
Nest row_spec(std::string_view op, const Nest& spec);
/// The first size of the tensors, if any of them has it known. It throws as `row_spec` does.
std::int64_t row_count(std::string_view op, const Nest& element);

/// Throws StateError if a tensor is symbolic.
void require_data(const Nest& element);

bool holds_datasets(const Nest& nest);
/// Throws DTypeError if the elements are windows.
void require_tensors(std::string_view op, const Nest& spec);

/// `element` in the containers of `spec`. Throws unless it fits.
Nest conformed(std::string_view op, const Nest& spec, const Nest& element);

/// Up to `count` further elements.
std::vector<Nest> read_elements(Cursor& cursor, std::int64_t count);
/// Throws ShapeError unless their shapes are equal. There must be at least one.
Nest stack_elements(std::span<const Nest> elements);
Nest join_batches(std::span<const Nest> batches);
Nest row_of(const Nest& table, std::int64_t row);
Nest rows_of(const Nest& table, std::span<const std::int64_t> rows);

}  // namespace tideflow::data
