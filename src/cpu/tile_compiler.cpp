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
      : expression_(expression),
        values_(expression.terms.size()),
        uses_(expression.inputs.size()),
        writers_(expression.results.size()) {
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
    // It is computed into the first of these, and copied to the others.
    std::vector<const TermResult*> results;
    std::size_t slot = kNone;
    bool absorbs = false;
    bool is_absorbed = false;
  };

  // How one of the kernel's inputs is used.
  struct Use {
    // Whether each element is read for the same element of the result, and for no other.
    bool is_aligned = true;
    std::size_t last_read = kNone;
  };

  // Rows are as long as every input allows, but a product or a concat fixes them at the last axis.
  void choose_matrix() {
    const Shape& shape = expression_.shape;
    for (const Term& term : expression_.terms) {
      if (term.kind == Term::Kind::op) continue;
      const bool is_product = term.kind == Term::Kind::product;
      first_column_axis_ = std::max(
          first_column_axis_, is_product ? shape.rank() - 1 : term.view.first_linear_axis(shape));
    }
    for (const TermResult& result : expression_.results) {
      if (result.parts > 1) first_column_axis_ = std::max(first_column_axis_, shape.rank() - 1);
    }
    for (int axis = 0; axis < shape.rank(); ++axis) {
      (axis < first_column_axis_ ? program_.rows : program_.columns) *= shape[axis];
    }
  }

  void choose_routines() {
    for (const TermResult& result : expression_.results) {
      values_[result.term].results.push_back(&result);
    }
    for (const Term& term : expression_.terms) {
      for (const std::size_t operand : term.operands) ++values_[operand].reads_left;
    }
    for (std::size_t index = 0; index < values_.size(); ++index) {
      const Term& term = expression_.terms[index];
      if (term.kind != Term::Kind::op || take_as_average(term, values_[index]) ||
          pair_with_operand(term, values_[index])) {
        continue;
      }
      const DType last_input = expression_.terms[term.operands.back()].dtype;
      values_[index].routine = find_routine(term.op, last_input, term.dtype);
      values_[index].operands = term.operands;
    }
  }

  // Whether the term is an op whose result only one other needs.
  bool is_private(std::size_t index) const {
    return expression_.terms[index].kind == Term::Kind::op && values_[index].reads_left == 1 &&
           values_[index].results.empty();
  }

  // One routine for `average + (x - average) * rate`, and for a square that gives `x`.
  bool take_as_average(const Term& term, Value& value) {
    if (term.dtype != float32 || term.op != "add") return false;
    const auto is_only = [&](std::size_t index, std::string_view op) {
      return is_private(index) && expression_.terms[index].op == op;
    };
    const auto operand = [&](std::size_t index, std::size_t position) {
      return expression_.terms[index].operands[position];
    };
    const std::size_t average = term.operands[0];
    const std::size_t step = term.operands[1];
    if (!is_only(step, "multiply")) return false;
    const std::size_t gap = operand(step, 0);
    if (!is_only(gap, "subtract") || operand(gap, 1) != average) return false;
    const std::size_t x = operand(gap, 0);
    const std::size_t rate = operand(step, 1);
    const bool squares = is_only(x, "square") && !values_[x].absorbs;
    // Either may have been taken into a pair with one of these.
    values_[x].is_absorbed = squares;
    values_[rate].is_absorbed = false;
    values_[gap].is_absorbed = values_[step].is_absorbed = true;
    --values_[average].reads_left;
    value.routine = find_averaging_routine(squares);
    value.operands = {squares ? operand(x, 0) : x, average, rate};
    value.absorbs = true;
    return true;
  }

  // Takes in the op behind an operand if nothing else needs its result, and a routine does both.
  bool pair_with_operand(const Term& term, Value& value) {
    if (term.dtype != float32) return false;
    for (std::size_t position = 0; position < term.operands.size(); ++position) {
      const Term& inner_term = expression_.terms[term.operands[position]];
      Value& inner = values_[term.operands[position]];
      if (!is_private(term.operands[position]) || inner.absorbs) continue;
      value.routine = find_paired_routine(term.op, position, inner_term.op);
      if (value.routine.run == nullptr) continue;
      value.operands = inner.operands;
      for (std::size_t other = 0; other < term.operands.size(); ++other) {
        if (other != position) value.operands.push_back(term.operands[other]);
      }
      value.absorbs = true;
      inner.is_absorbed = true;
      return true;
    }
    return false;
  }

  // Inputs wait until they are needed, so that a gathered one holds its temporary only briefly.
  void emit(std::size_t index) {
    const Term& term = expression_.terms[index];
    const Value& value = values_[index];
    if (term.kind == Term::Kind::op) {
      if (!value.is_absorbed) emit_routine(index, value.routine, value.operands);
    } else if (!value.results.empty()) {
      place(index);
    }
    for (const TermResult* result : value.results) {
      if (result == value.results.front() && program_.slots[value.slot].home == Home::output)
        continue;
      emit_call(find_routine("cast", term.dtype, term.dtype), {value.slot}, output_slot(*result));
    }
  }

  void emit_routine(std::size_t index, const Routine& routine,
                    const std::vector<std::size_t>& operands) {
    for (const std::size_t operand : operands) place(operand);
    std::vector<std::size_t> slots;
    for (const std::size_t term : operands) {
      Value& operand = values_[term];
      slots.push_back(operand.slot);
      const bool is_temporary = program_.slots[operand.slot].home == Home::temporary;
      if (is_temporary && --operand.reads_left == 0) free_.push_back(operand.slot);
    }
    emit_call(routine, slots, place_result(index));
  }

  void emit_call(const Routine& routine, const std::vector<std::size_t>& inputs,
                 std::size_t result) {
    TileProgram::Instruction instruction{.run = routine.run, .is_dense = true};
    instruction.slots.fill(result);
    std::copy(inputs.begin(), inputs.end(), instruction.slots.begin() + 1);
    for (const std::size_t index : instruction.slots) {
      const Slot& slot = program_.slots[index];
      if (slot.home == Home::input) uses_[slot.index].last_read = program_.instructions.size();
      if (slot.home == Home::input || slot.home == Home::output) {
        instruction.is_dense = instruction.is_dense && slot.row_stride == program_.columns;
      }
    }
    program_.instructions.push_back(instruction);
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
      program_.scalars.push_back(value.slot);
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
    Value& value = values_[index];
    value.slot = value.results.empty() ? take_temporary(expression_.terms[index].dtype)
                                       : output_slot(*value.results.front());
    return value.slot;
  }

  // The slot to which the next instruction writes this result.
  std::size_t output_slot(const TermResult& result) {
    writers_[&result - expression_.results.data()] = program_.instructions.size();
    return add_slot({Home::output, expression_.terms[result.term].dtype, result.output,
                     result.part * program_.columns, result.parts * program_.columns});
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
    for (std::size_t index = 0; index < expression_.results.size(); ++index) {
      const auto [term, output, part, parts] = expression_.results[index];
      if (parts > 1) continue;
      const std::size_t element_bytes = size_of(expression_.terms[term].dtype);
      for (std::size_t input = 0; input < uses_.size(); ++input) {
        // A product's own operands are never read here, so their `last_read` rules them out.
        if (uses_[input].is_aligned && uses_[input].last_read <= writers_[index] &&
            size_of(expression_.inputs[input]->dtype) == element_bytes) {
          program_.overwrites.push_back({input, output});
        }
      }
    }
  }

  const Expression& expression_;
  std::vector<Value> values_;
  std::vector<Use> uses_;
  // For each result, the instruction that writes it.
  std::vector<std::size_t> writers_;
  // Temporaries whose values are no longer needed.
  std::vector<std::size_t> free_;
  int first_column_axis_ = 0;
  bool throws_ = false;
  TileProgram program_;
};

}  // namespace

TileProgram compile_tiles(const Expression& expression) { return TileCompiler(expression).take(); }

}  // namespace tideflow::cpu
