// Kernels that make or check positions. Those in `indexing.cpp` follow them.
#include "cpu/positions.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string>
#include <type_traits>

#include "core/dispatch.h"
#include "cpu/kernels.h"

namespace tideflow::cpu {
namespace {

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();

template <class T>
std::int64_t range_size(T start, T limit, T delta) {
  if (!(delta > 0 && start <= limit) && !(delta < 0 && start >= limit)) {
    throw ValueError(fmt::format("steps of {} do not lead from {} to {}.", delta, start, limit));
  }
  if constexpr (std::is_floating_point_v<T>) {
    const T size = std::ceil((limit - start) / delta);
    if (size < static_cast<T>(kLargest)) return static_cast<std::int64_t>(size);
  } else {
    // The distance between two int64 always fits in an unsigned one.
    const auto distance = [](T a, T b) {
      return static_cast<std::uint64_t>(std::max(a, b)) -
             static_cast<std::uint64_t>(std::min(a, b));
    };
    if (start == limit) return 0;
    const std::uint64_t steps = (distance(start, limit) - 1) / distance(delta, 0);
    if (steps < kLargest) return static_cast<std::int64_t>(steps) + 1;
  }
  throw AllocationError(
      fmt::format("steps of {} from {} to {} are too many to count.", delta, start, limit));
}

template <class T>
void run_range_size(const KernelArgs& args) {
  *args.output<std::int64_t>() =
      range_size(*args.input<T>(0), *args.input<T>(1), *args.input<T>(2));
}

Kernel bind_range_size(const KernelSpec& spec) {
  if (spec.dtype(0) == int64) return {run_range_size<std::int64_t>};
  return dispatch_floating(spec.dtype(0), []<class T>() -> Kernel { return {run_range_size<T>}; });
}

Kernel bind_range(const KernelSpec& spec) {
  return dispatch_numeric(spec.dtype(0), [&]<class T>() -> Kernel {
    // An integer product may overflow on the way to a result that fits.
    using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    return {[size = spec.outputs[0].shape.size()](const KernelArgs& args) {
      const auto start = static_cast<Wide>(*args.input<T>(0));
      const auto delta = static_cast<Wide>(*args.input<T>(1));
      T* output = args.output<T>();
      for (std::int64_t index = 0; index < size; ++index) {
        output[index] = static_cast<T>(start + (static_cast<Wide>(index) * delta));
      }
    }};
  });
}

Kernel bind_wrap_indices(const KernelSpec& spec) {
  return {[count = spec.shape(0).size(), dtype = spec.dtype(0), size = spec.attrs.ints("size")[0],
           axis = spec.attrs.integer("axis")](const KernelArgs& args) {
    const IndexReader indices(args.inputs[0], dtype);
    auto* wrapped = args.output<std::int64_t>();
    for (std::int64_t position = 0; position < count; ++position) {
      const std::int64_t index = indices[position];
      if (index < -size || index >= size) throw_outside(index, -size, size, axis);
      wrapped[position] = index < 0 ? index + size : index;
    }
  }};
}

Kernel bind_repeat_positions(const KernelSpec& spec) {
  return {
      [size = spec.shape(0).size(), total = spec.outputs[0].shape.size()](const KernelArgs& args) {
        const auto* counts = args.input<std::int64_t>(0);
        for (std::int64_t position = 0; position < size; ++position) {
          if (counts[position] >= 0) continue;
          throw ValueError(fmt::format("cannot repeat an element {} times.", counts[position]));
        }
        std::int64_t written = 0;
        for (std::int64_t position = 0; position < size; ++position) {
          // The total has wrapped around if the counts exceed it.
          if (counts[position] > total - written) {
            throw AllocationError("the repeated elements are too many to count.");
          }
          std::fill_n(args.output<std::int64_t>() + written, counts[position], position);
          written += counts[position];
        }
      }};
}

Kernel bind_true_coordinates(const KernelSpec& spec) {
  return {[sizes = spec.shape(0).sizes(), size = spec.shape(0).size(),
           count = spec.outputs[0].shape[0]](const KernelArgs& args) {
    const bool* mask = args.input<bool>(0);
    const std::int64_t rank = std::ssize(sizes);
    std::int64_t found = 0;
    for (std::int64_t position = 0; position < size && found < count; ++position) {
      if (!mask[position]) continue;
      std::int64_t* coordinates = args.output<std::int64_t>() + (rank * found++);
      std::int64_t rest = position;
      for (std::int64_t axis = rank - 1; axis > 0; --axis) {
        coordinates[axis] = rest % sizes[axis];
        rest /= sizes[axis];
      }
      coordinates[0] = rest;
    }
  }};
}

template <class T>
std::uint64_t hash_of(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return std::hash<std::string>()(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    // The two zeros are equal, and so must hash alike.
    return value == 0 ? 0 : std::bit_cast<std::uint64_t>(static_cast<double>(value));
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

/// An open-addressed table of positions in scratch memory, with 2^`bits` slots.
template <class T>
void find_first_occurrences(const KernelArgs& args, std::int64_t size, int bits) {
  // 2^64 over the golden ratio: multiplying by it spreads near keys over the top bits.
  constexpr std::uint64_t kSpread = 0x9E3779B97F4A7C15;
  const T* values = args.input<T>(0);
  auto* firsts = args.output<std::int64_t>();
  auto* slots = reinterpret_cast<std::int64_t*>(args.scratch);
  const std::uint64_t slot_count = std::uint64_t{1} << bits;
  std::fill_n(slots, slot_count, -1);
  for (std::int64_t position = 0; position < size; ++position) {
    const T& value = values[position];
    firsts[position] = position;
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(value)) continue;
    }
    const std::uint64_t hash = hash_of(value);
    std::uint64_t slot = (hash ^ (hash >> 32)) * kSpread >> (64 - bits);
    while (slots[slot] >= 0 && values[slots[slot]] != value) slot = (slot + 1) & (slot_count - 1);
    if (slots[slot] < 0) slots[slot] = position;
    firsts[position] = slots[slot];
  }
}

Kernel bind_first_occurrences(const KernelSpec& spec) {
  const std::int64_t size = spec.shape(0).size();
  // At most half full, which keeps probes short.
  const int bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size))) + 1;
  const auto find = dispatch(spec.dtype(0), []<class T>() { return &find_first_occurrences<T>; });
  return {.run = [=](const KernelArgs& args) { find(args, size, bits); },
          .scratch_bytes = sizeof(std::int64_t) << bits};
}

Kernel bind_segment_count(const KernelSpec& spec) {
  return {[size = spec.shape(0).size(), dtype = spec.dtype(0)](const KernelArgs& args) {
    const IndexReader ids(args.inputs[0], dtype);
    std::int64_t last = -1;
    for (std::int64_t position = 0; position < size; ++position) {
      const std::int64_t id = ids[position];
      if (id < 0) throw IndexError(fmt::format("segment id {} is negative.", id));
      if (id == kLargest) throw AllocationError("the segments are too many to count.");
      if (id < last) {
        throw ValueError(
            fmt::format("segment ids must be sorted, but {} follows {} at position {}. "
                        "The unsorted forms take any order.",
                        id, last, position));
      }
      last = id;
    }
    *args.output<std::int64_t>() = last + 1;
  }};
}

}  // namespace

void throw_outside(std::int64_t index, std::int64_t low, std::int64_t high, std::int64_t axis) {
  throw IndexError(
      fmt::format("index {} is outside the range [{}, {}) of axis {}.", index, low, high, axis));
}

KernelFamily position_kernels() {
  return {
      {"range_size", bind_range_size},
      {"range", bind_range},
      {"wrap_indices", bind_wrap_indices},
      {"repeat_positions", bind_repeat_positions},
      {"true_coordinates", bind_true_coordinates},
      {"first_occurrences", bind_first_occurrences},
      {"segment_count", bind_segment_count},
  };
}

}  // namespace tideflow::cpu
