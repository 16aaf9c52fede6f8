// Sets Highway up for the few instruction sets that we build, and chooses one at run time.
// It must come before any header of Highway's. A file of vector code looks like this:
//
//   #include "cpu/targets.h"
//
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "cpu/this_file.cpp"
//   #include <hwy/foreach_target.h>
//
//   #include "cpu/vector_math-inl.h"
//
//   HWY_BEFORE_NAMESPACE();
//   namespace tideflow::cpu::HWY_NAMESPACE {
//   void scale(float* x, std::size_t count) { ... }
//   }
//   HWY_AFTER_NAMESPACE();
//
//   #if HWY_ONCE
//   ... const auto scale = TIDEFLOW_CHOOSE(scale); ...
//   #endif
//
// The portable target may have a single lane, and its `MulAdd` rounds twice.
#pragma once

#include <cstdint>

#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
// Keeps the portable target where the compiler's baseline is better, so that it can be tested.
#define HWY_COMPILE_ALL_ATTAINABLE

namespace tideflow::cpu {

enum class Isa : std::uint8_t { avx512, avx2, neon, portable };

/// What `instruction_set()` names. It never changes.
Isa chosen_isa();

/// The versions that were not built are null, and are never chosen.
template <class Pointer>
Pointer choose_version(Pointer portable, decltype(portable) avx512, decltype(portable) avx2,
                       decltype(portable) neon) {
  switch (chosen_isa()) {
    case Isa::avx512: return avx512;
    case Isa::avx2: return avx2;
    case Isa::neon: return neon;
    case Isa::portable: break;
  }
  return portable;
}

}  // namespace tideflow::cpu

/// A pointer to the chosen version of a function in `tideflow::cpu::HWY_NAMESPACE`, which may be a
/// template's instance. It needs no `HWY_EXPORT`.
#define TIDEFLOW_CHOOSE(function)                                                           \
  ::tideflow::cpu::choose_version(HWY_CHOOSE_FALLBACK(function), HWY_CHOOSE_AVX3(function), \
                                  HWY_CHOOSE_AVX2(function), HWY_CHOOSE_NEON(function))
