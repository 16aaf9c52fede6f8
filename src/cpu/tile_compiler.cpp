#include "cpu/tile_compiler.h"

#include <algorithm>
#include <limits>

#include "core/memory.h"

namespace tideflow::cpu {
namespace {

using Slot = TileProgram::Slot;
using Home = Slot::Home;

constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

// Shorter rows leave most of a vector empty, so it pays to gather them into one long row.
constexpr std::int64_t kShortestRow = 8;
constexpr int kGatherCost = 2;

// What a tile touches should fit a 32 KiB first-level cache, with room for the stack.
constexpr std::int64_t kTileBytes = std::int64_t{28} * 1024;
// Below this, calling a routine costs a fifth of running it.
constexpr std::int64_t kSmallestTile = 512;
constexpr std::int64_t kLargestTile = 2048;

class TileCompiler {
 public:
  explicit TileCompiler(const Expression& expression)
      : expression_(expression), values_(expression.terms.size()), uses_(expression.inputs.size()) {
    choose_matrix();
    choose_routines();
    for (std::size_t term = 0; term < values_.size(); ++term) emit(term);
    choose_tile_size();
    lay_out_scratch();
    list_overwrites();
  }

  TileProgram take() && { return std::move(program_); }

 private:
  // What is known of a term.
  struct Value {
    Routine routine;
    // The terms that the routine takes.
    std::vector<std::size_t> operands;
    std::size_t reads_left = 0;
    std::size_t output = kNone;
    std::size_t slot = kNone;
    std::size_t instruction = kNone;
    bool is_pair = false;
    bool is_inside_pair = false;
  };

  // How one of the kernel's inputs is used.
  struct Use {
    // Whether each element is read for the same element of the result, and for no other.
    bool is_aligned = true;
    std::size_t last_read = kNone;
  };

  // Rows are as long as every input allows, but a product's blocks fix them at the last axis.
  void choose_matrix() {
    const Shape& shape = expression_.shape;
    for (const Term& term : expression_.terms) {
      if (term.kind == Term::Kind::op) continue;
      const bool is_product = term.kind == Term::Kind::product;
      first_column_axis_ = std::max(
          first_column_axis_, is_product ? shape.rank() - 1 : term.view.first_linear_axis(shape));
    }
    for (int axis = 0; axis < shape.rank(); ++axis) {
      (axis < first_column_axis_ ? program_.rows : program_.columns) *= shape[axis];
    }
  }

  void choose_routines() {
    for (std::size_t output = 0; output < expression_.results.size(); ++output) {
      values_[expression_.results[output]].output = output;
    }
    for (const Term& term : expression_.terms) {
      for (const std::size_t operand : term.operands) ++values_[operand].reads_left;
    }
    for (std::size_t index = 0; index < values_.size(); ++index) {
      const Term& term = expression_.terms[index];
      if (term.kind != Term::Kind::op || pair_with_operand(term, values_[index])) continue;
      const DType last_input = expression_.terms[term.operands.back()].dtype;
      values_[index].routine = find_routine(term.op, last_input, term.dtype);
      values_[index].operands = term.operands;
    }
  }

  // Takes in the op behind an operand if nothing else needs its result, and a routine does both.
  bool pair_with_operand(const Term& term, Value& value) {
    if (term.dtype != float32) return false;
    for (std::size_t position = 0; position < term.operands.size(); ++position) {
      const Term& inner_term = expression_.terms[term.operands[position]];
      Value& inner = values_[term.operands[position]];
      const bool is_private = inner.reads_left == 1 && inner.output == kNone;
      if (inner_term.kind != Term::Kind::op || !is_private || inner.is_pair) continue;
      value.routine = find_paired_routine(term.op, position, inner_term.op);
      if (value.routine.run == nullptr) continue;
      value.operands = inner.operands;
      for (std::size_t other = 0; other < term.operands.size(); ++other) {
        if (other != position) value.operands.push_back(term.operands[other]);
      }
      value.is_pair = true;
      inner.is_inside_pair = true;
      return true;
    }
    return false;
  }

  // Inputs wait until they are needed, so that a gathered one holds its temporary only briefly.
  void emit(std::size_t index) {
    const Term& term = expression_.terms[index];
    const Value& value = values_[index];
    if (term.kind == Term::Kind::op) {
      if (!value.is_inside_pair) emit_routine(index, value.routine, value.operands);
    } else if (value.output != kNone) {
      place(index);
      if (program_.slots[value.slot].home == Home::output) return;
      emit_routine(index, find_routine("cast", term.dtype, term.dtype), {index});
    }
  }

  void emit_routine(std::size_t index, const Routine& routine,
                    const std::vector<std::size_t>& operands) {
    for (const std::size_t operand : operands) place(operand);
    std::array<std::size_t, 1 + kMaxInputs> slots{};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      Value& operand = values_[operands[i]];
      const Slot& slot = program_.slots[operand.slot];
      slots[1 + i] = operand.slot;
      if (slot.home == Home::input) uses_[slot.index].last_read = program_.instructions.size();
      if (slot.home == Home::temporary && --operand.reads_left == 0) free_.push_back(operand.slot);
    }
    slots[0] = place_result(index);
    std::fill(slots.begin() + 1 + static_cast<std::ptrdiff_t>(operands.size()), slots.end(),
              slots[0]);
    program_.instructions.push_back({routine.run, slots});
    program_.cost += routine.cost;
    throws_ = throws_ || routine.throws;
  }

  // Gives an input or the product its slot, unless it has one.
  void place(std::size_t index) {
    const Term& term = expression_.terms[index];
    Value& value = values_[index];
    if (value.slot != kNone) return;
    if (term.kind == Term::Kind::product) {
      value.slot = add_slot({Home::product, term.dtype});
      return;
    }
    MatrixView view(term.view, expression_.shape, first_column_axis_);
    const bool is_whole = expression_.inputs[term.input]->shape.size() == expression_.shape.size();
    if (!view.is_dense() || !is_whole) uses_[term.input].is_aligned = false;

    if (view.is_dense()) {
      value.slot = add_slot({Home::input, term.dtype, term.input, view.offset(), program_.columns});
    } else if (view.is_scalar()) {
      value.slot = add_slot({Home::scalar, term.dtype, term.input, view.offset()});
    } else if (view.is_matrix() && program_.columns >= kShortestRow) {
      value.slot =
          add_slot({Home::input, term.dtype, term.input, view.offset(), view.row_stride()});
    } else {
      const std::size_t slot = place_result(index);
      program_.instructions.push_back({nullptr, {slot}, program_.gathers.size()});
      program_.gathers.push_back({term.input, term.dtype, std::move(view)});
      program_.cost += kGatherCost;
    }
  }

  // The slot to which the next instruction writes this term.
  std::size_t place_result(std::size_t index) {
    const DType dtype = expression_.terms[index].dtype;
    Value& value = values_[index];
    value.instruction = program_.instructions.size();
    value.slot = value.output == kNone
                     ? take_temporary(dtype)
                     : add_slot({Home::output, dtype, value.output, 0, program_.columns});
    return value.slot;
  }

  // The one freed last is the likeliest to be in the cache.
  std::size_t take_temporary(DType dtype) {
    const auto found = std::find_if(free_.rbegin(), free_.rend(), [&](std::size_t slot) {
      return program_.slots[slot].dtype == dtype;
    });
    if (found == free_.rend()) return add_slot({Home::temporary, dtype});
    const std::size_t slot = *found;
    free_.erase(std::next(found).base());
    return slot;
  }

  std::size_t add_slot(Slot slot) {
    slot.element_bytes = static_cast<std::int64_t>(size_of(slot.dtype));
    program_.slots.push_back(slot);
    return program_.slots.size() - 1;
  }

  void choose_tile_size() {
    const std::int64_t elements = program_.rows * program_.columns;
    if (program_.instructions.size() == 1) {
      program_.tile_size = elements;
      return;
    }
    std::int64_t temporary = 0;
    std::int64_t read = 0;
    std::int64_t written = 0;
    for (const Slot& slot : program_.slots) {
      if (slot.home == Home::temporary) temporary += slot.element_bytes;
      if (slot.home == Home::input || slot.home == Home::product) read += slot.element_bytes;
      if (slot.home == Home::output) written += slot.element_bytes;
    }
    // Outputs often take the place of inputs.
    const std::int64_t fitting = kTileBytes / (temporary + std::max(read, written));
    const std::int64_t size = std::clamp(fitting, kSmallestTile, kLargestTile);
    program_.tile_size = std::min(elements, size / kSplatSize * kSplatSize);
  }

  void lay_out_scratch() {
    std::size_t bytes = align_up(program_.slots.size() * sizeof(Operand));
    for (Slot& slot : program_.slots) {
      if (slot.home != Home::scalar && slot.home != Home::temporary) continue;
      const std::int64_t elements = slot.home == Home::scalar ? kSplatSize : program_.tile_size;
      slot.scratch_offset = bytes;
      bytes += align_up(static_cast<std::size_t>(elements * slot.element_bytes));
    }
    program_.scratch_bytes = bytes;
  }

  void list_overwrites() {
    if (throws_) return;
    for (std::size_t output = 0; output < expression_.results.size(); ++output) {
      const std::size_t term = expression_.results[output];
      const std::size_t element_bytes = size_of(expression_.terms[term].dtype);
      for (std::size_t input = 0; input < uses_.size(); ++input) {
        // A product's own operands are never read here, so their `last_read` rules them out.
        if (uses_[input].is_aligned && uses_[input].last_read <= values_[term].instruction &&
            size_of(expression_.inputs[input]->dtype) == element_bytes) {
          program_.overwrites.push_back({input, output});
        }
      }
    }
  }

  const Expression& expression_;
  std::vector<Value> values_;
  std::vector<Use> uses_;
  // Temporaries whose values are no longer needed.
  std::vector<std::size_t> free_;
  int first_column_axis_ = 0;
  bool throws_ = false;
  TileProgram program_;
};

}  // namespace

TileProgram compile_tiles(const Expression& expression) { return TileCompiler(expression).take(); }

}  // namespace tideflow::cpu
