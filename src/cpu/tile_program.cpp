#include "cpu/tile_program.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "graph/primitives.h"

namespace tideflow::cpu {
namespace {

using Slot = TileProgram::Slot;

const void* element(const void* data, const Slot& slot, std::int64_t index) {
  return static_cast<const std::byte*>(data) + index * slot.element_bytes;
}

// The run of a program over one block.
class BlockRun {
 public:
  BlockRun(const TileProgram& program, const KernelArgs& args, const Block& block,
           std::byte* scratch)
      : program_(program),
        args_(args),
        block_(block),
        scratch_(scratch),
        operands_(reinterpret_cast<Operand*>(scratch)) {
    for (const std::size_t index : program.scalars) {
      const Slot& slot = program.slots[index];
      operands_[index] = Operand::splat(element(args.inputs[slot.index], slot, slot.offset),
                                        slot.dtype, scratch + slot.scratch_offset);
    }
  }

  void compute(const Tile& tile) const {
    Operand* operand = operands_;
    for (const Slot& slot : program_.slots) point_at(tile, slot, *operand++);
    const bool has_whole_rows =
        tile.columns.size() == program_.columns && block_.row_stride <= program_.columns;
    for (const TileProgram::Instruction& instruction : program_.instructions) {
      execute(instruction, tile, has_whole_rows);
    }
  }

 private:
  void point_at(const Tile& tile, const Slot& slot, Operand& operand) const {
    const std::int64_t first = slot.offset + tile.rows.begin * slot.row_stride + tile.columns.begin;
    switch (slot.home) {
      case Slot::Home::input:
        operand = Operand::matrix(element(args_.inputs[slot.index], slot, first), slot.row_stride);
        break;
      case Slot::Home::output:
        operand = Operand::matrix(element(args_.outputs[slot.index], slot, first), slot.row_stride);
        break;
      case Slot::Home::product: {
        const std::int64_t within = (tile.rows.begin - block_.first_row) * block_.row_stride +
                                    (tile.columns.begin - block_.first_column);
        operand = Operand::matrix(element(block_.values, slot, within), block_.row_stride);
        break;
      }
      case Slot::Home::temporary:
        operand = Operand::matrix(scratch_ + slot.scratch_offset, tile.columns.size());
        break;
      case Slot::Home::scalar: break;
    }
  }

  void execute(const TileProgram::Instruction& instruction, const Tile& tile,
               bool has_whole_rows) const {
    if (instruction.run == nullptr) {
      const TileProgram::Gather& gather = program_.gathers[instruction.gather];
      gather.view.gather(args_.inputs[gather.input], gather.dtype, tile,
                         operands_[instruction.slots[0]]);
      return;
    }
    const std::int64_t rows = tile.rows.size();
    const std::int64_t columns = tile.columns.size();
    Operands operands{};
    for (std::size_t i = 0; i < operands.size(); ++i)
      operands[i] = &operands_[instruction.slots[i]];
    // Rows without gaps between them are one long row, which fills every vector.
    if (has_whole_rows && instruction.is_dense) {
      instruction.run(operands, 1, rows * columns);
    } else {
      instruction.run(operands, rows, columns);
    }
  }

  const TileProgram& program_;
  const KernelArgs& args_;
  const Block& block_;
  std::byte* scratch_;
  Operand* operands_;
};

class ProgramEpilogue : public Epilogue {
 public:
  explicit ProgramEpilogue(TileProgram program) : program_(std::move(program)) {}

  std::size_t scratch_bytes() const override { return program_.scratch_bytes; }
  std::optional<AddedInput> only_adds() const override {
    const TileProgram::Instruction& first = program_.instructions.front();
    if (program_.instructions.size() != 1 ||
        first.run != find_routine(graph::names::kAdd, float32, float32).run) {
      return std::nullopt;
    }
    for (const std::size_t position : {1, 2}) {
      const Slot& slot = program_.slots[first.slots[position]];
      if (slot.home == Slot::Home::input)
        return AddedInput{slot.index, slot.offset, slot.row_stride};
    }
    return std::nullopt;
  }
  void run(const KernelArgs& args, const Block& block, std::byte* scratch) const override {
    program_.run(args, block, scratch);
  }

 private:
  TileProgram program_;
};

// Whole rows if there are enough to share evenly, and otherwise columns.
Block block_of(const TileProgram& program, int worker, int workers) {
  if (workers == 1) return {.rows = program.rows, .columns = program.columns};
  if (program.rows >= std::int64_t{8} * workers) {
    const Range rows = share(program.rows, worker, workers);
    return {.first_row = rows.begin, .rows = rows.size(), .columns = program.columns};
  }
  const Range columns = share(program.columns, worker, workers, kSplatSize);
  return {.rows = program.rows, .first_column = columns.begin, .columns = columns.size()};
}

}  // namespace

void TileProgram::run(const KernelArgs& args, const Block& block, std::byte* scratch) const {
  if (block.rows == 0 || block.columns == 0) return;
  const BlockRun block_run(*this, args, block, scratch);
  const std::int64_t row_end = block.first_row + block.rows;
  const std::int64_t column_end = block.first_column + block.columns;
  if (block.rows * block.columns <= tile_size) {
    return block_run.compute({{block.first_row, row_end}, {block.first_column, column_end}});
  }
  const std::int64_t width = std::min(block.columns, tile_size);
  const std::int64_t height = tile_size / width;
  for (std::int64_t row = block.first_row; row < row_end; row += height) {
    for (std::int64_t column = block.first_column; column < column_end; column += width) {
      block_run.compute(
          {{row, std::min(row + height, row_end)}, {column, std::min(column + width, column_end)}});
    }
  }
}

Kernel bind_program(TileProgram program) {
  const int workers = workers_for(program.rows * program.columns,
                                  std::max<std::int64_t>(1, kCostPerWorker / program.cost));
  Kernel kernel{.overwrites = std::move(program.overwrites)};
  kernel.run = [program = std::move(program), workers](const KernelArgs& args) {
    run_workers(workers, program.scratch_bytes, [&](int worker, std::byte* scratch) {
      program.run(args, block_of(program, worker, workers), scratch);
    });
  };
  return kernel;
}

Kernel bind_program_after_product(const KernelSpec& spec, TileProgram program) {
  std::vector<Kernel::Overwrite> overwrites = std::move(program.overwrites);
  Kernel kernel = bind_product(spec, std::make_shared<ProgramEpilogue>(std::move(program)));
  kernel.overwrites = std::move(overwrites);
  return kernel;
}

}  // namespace tideflow::cpu
