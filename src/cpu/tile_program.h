// Elementwise work as a list of routines, which runs over one tile of the result after another.
// Values between routines stay in the first-level cache, and no machine code is generated.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "cpu/epilogue.h"
#include "cpu/routines.h"
#include "cpu/tile_view.h"

namespace tideflow::cpu {

struct TileProgram {
  /// Where the values of an operand are.
  struct Slot {
    enum class Home : std::uint8_t { input, output, product, scalar, temporary };

    Home home;
    DType dtype;
    /// Of the kernel's input or output. A scalar is an input.
    std::size_t index = 0;
    /// Of an input or an output, in elements.
    std::int64_t offset = 0;
    std::int64_t row_stride = 0;
    std::int64_t element_bytes = 0;
    /// Of a scalar's copies or a temporary, in bytes.
    std::size_t scratch_offset = 0;
  };

  /// Fetches an input that no routine can read where it lies.
  struct Gather {
    std::size_t input;
    DType dtype;
    MatrixView view;
  };

  struct Instruction {
    /// Null for a gather.
    decltype(Routine::run) run;
    /// The slots of the result and of the inputs. Unused entries repeat the result's.
    std::array<std::size_t, 1 + kMaxInputs> slots;
    std::size_t gather = 0;
    /// Whether no input or output that it touches has gaps between its rows, or repeats them.
    bool is_dense = false;
  };

  /// The result is a matrix of this size.
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  /// The most elements in a tile.
  std::int64_t tile_size = 1;
  std::vector<Slot> slots;
  /// Which of the slots are scalars.
  std::vector<std::size_t> scalars;
  std::vector<Gather> gathers;
  std::vector<Instruction> instructions;
  /// Per worker. It starts with an `Operand` for each slot.
  std::size_t scratch_bytes = 0;
  /// Per element; see `Routine::cost`.
  std::int64_t cost = 0;
  std::vector<Kernel::Overwrite> overwrites;

  /// Computes one block of every output. Its `values` matter only if a slot is the product's.
  void run(const KernelArgs& args, const Block& block, std::byte* scratch) const;
};

/// The kernel that runs `program` over the whole result, on as many workers as it deserves.
Kernel bind_program(TileProgram program);

/// The kernel of the product `spec`, with `program` running on each finished block.
Kernel bind_program_after_product(const KernelSpec& spec, TileProgram program);

}  // namespace tideflow::cpu
