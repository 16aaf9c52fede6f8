#include "cpu/philox.h"

// Random123's own vector types are not needed, and would tie this file to one instruction set.
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include <cstddef>

#include "cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/philox.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {
namespace {

/// Only one word of the counter changes in the loop, which lets the compiler vectorise it.
void philox_blocks(const std::int64_t* key, std::uint64_t first, std::uint32_t count,
                   std::uint32_t* words) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const auto high = [](std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32U); };
  const philox4x32_key_t cipher_key = {{low(key[0]), high(key[0])}};
  philox4x32_ctr_t counter = {{low(first), high(first), low(key[1]), high(key[1])}};
  for (std::size_t block = 0; block < count; ++block, ++counter.v[0]) {
    const philox4x32_ctr_t bits = philox4x32(counter, cipher_key);
    for (std::size_t i = 0; i < kWordsPerBlock; ++i) words[block * kWordsPerBlock + i] = bits.v[i];
  }
}

}  // namespace
}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tideflow::cpu {

RandomBlocks random_blocks() { return TIDEFLOW_CHOOSE(philox_blocks); }

}  // namespace tideflow::cpu
#endif
