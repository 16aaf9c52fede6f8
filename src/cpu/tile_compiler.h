// Turns elementwise ops into a `TileProgram`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cpu/tile_program.h"

namespace tideflow::cpu {

/// One value of an `Expression`.
struct Term {
  enum class Kind : std::uint8_t { input, product, op };

  Kind kind;
  DType dtype;
  /// Of an input: which of the kernel's it is, and how it is read.
  std::size_t input = 0;
  InputView view{};
  /// Of an op: its name, and the earlier terms that it takes.
  std::string_view op{};
  std::vector<std::size_t> operands{};
};

/// Where a term goes: into an output that holds `parts` terms side by side along its last axis.
struct TermResult {
  std::size_t term;
  std::size_t output = 0;
  std::int64_t part = 0;
  std::int64_t parts = 1;
};

/// What a kernel computes. All terms have one shape, with at least one element.
struct Expression {
  std::span<const TensorSpec* const> inputs;
  Shape shape;
  std::vector<Term> terms{};
  std::vector<TermResult> results{};

  /// Each of these appends a term and returns its number.
  std::size_t read(std::size_t input, InputView view) {
    return append({Term::Kind::input, inputs[input]->dtype, input, std::move(view)});
  }
  std::size_t broadcast(std::size_t input) {
    return read(input, InputView::broadcast(inputs[input]->shape, shape));
  }
  std::size_t product(DType dtype) { return append({Term::Kind::product, dtype}); }
  std::size_t compute(std::string_view op, std::vector<std::size_t> operands, DType dtype) {
    return append(
        {.kind = Term::Kind::op, .dtype = dtype, .op = op, .operands = std::move(operands)});
  }
  std::size_t append(Term term) {
    terms.push_back(std::move(term));
    return terms.size() - 1;
  }
};

TileProgram compile_tiles(const Expression& expression);

}  // namespace tideflow::cpu
