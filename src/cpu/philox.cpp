#include "cpu/philox.h"

// Random123's own vector types are not needed, and would tie this file to one instruction set.
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include <array>
#include <cstddef>
#include <cstring>

#include "cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/philox.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

namespace hn = hwy::HWY_NAMESPACE;

/// Computes blocks side by side for as long as they fill vectors, and returns how many. A word is
/// the low half of a 64-bit lane, which has room for the high half of its product.
std::uint32_t philox_vectors(philox4x32_ctr_t counter, philox4x32_key_t key, std::uint32_t count,
                             std::uint32_t* words) {
  constexpr hn::ScalableTag<std::uint64_t> kWide;
  constexpr hn::ScalableTag<std::uint32_t> kNarrow;
  using Words = hn::Vec<hn::ScalableTag<std::uint64_t>>;
  constexpr std::uint32_t kLanes = hn::MaxLanes(kWide);
  // Each round waits for the one before, so a second set of blocks fills the gaps.
  constexpr std::uint32_t kSets = 2;
  const auto narrow = [&](Words x) HWY_ATTR { return hn::BitCast(kNarrow, x); };
  const auto join = [&](Words low, Words high) HWY_ATTR {
    return hn::BitCast(kWide, hn::OddEven(narrow(hn::ShiftLeft<32>(high)), narrow(low)));
  };

  std::uint32_t done = 0;
  for (; count - done >= kSets * kLanes; done += kSets * kLanes) {
    std::array<std::array<Words, kWordsPerBlock>, kSets> sets;
    for (std::uint32_t set = 0; set < kSets; ++set) {
      sets[set] = {hn::Add(hn::Iota(kWide, 0), hn::Set(kWide, counter.v[0] + done + set * kLanes)),
                   hn::Set(kWide, counter.v[1]), hn::Set(kWide, counter.v[2]),
                   hn::Set(kWide, counter.v[3])};
    }
#pragma GCC unroll 10
    for (std::uint32_t round = 0; round < philox4x32_rounds; ++round) {
      const Words key0 = hn::Set(kWide, key.v[0] + round * PHILOX_W32_0);
      const Words key1 = hn::Set(kWide, key.v[1] + round * PHILOX_W32_1);
      for (auto& x : sets) {
        const Words first = hn::MulEven(narrow(x[0]), hn::Set(kNarrow, PHILOX_M4x32_0));
        const Words second = hn::MulEven(narrow(x[2]), hn::Set(kNarrow, PHILOX_M4x32_1));
        x = {hn::Xor(hn::ShiftRight<32>(second), hn::Xor(x[1], key0)), second,
             hn::Xor(hn::ShiftRight<32>(first), hn::Xor(x[3], key1)), first};
      }
    }
    for (const auto& x : sets) {
      std::array<std::uint64_t, 2 * kLanes> pairs;
      hn::StoreInterleaved2(join(x[0], x[1]), join(x[2], x[3]), kWide, pairs.data());
      std::memcpy(words, pairs.data(), sizeof pairs);
      words += kLanes * kWordsPerBlock;
    }
  }
  return done;
}

#else

std::uint32_t philox_vectors(philox4x32_ctr_t /*counter*/, philox4x32_key_t /*key*/,
                             std::uint32_t /*count*/, std::uint32_t* /*words*/) {
  return 0;
}

#endif

void philox_blocks(const std::int64_t* key, std::uint64_t first, std::uint32_t count,
                   std::uint32_t* words) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const auto high = [](std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32U); };
  const philox4x32_key_t cipher_key = {{low(key[0]), high(key[0])}};
  philox4x32_ctr_t counter = {{low(first), high(first), low(key[1]), high(key[1])}};
  for (std::size_t block = philox_vectors(counter, cipher_key, count, words); block < count;
       ++block) {
    counter.v[0] = low(first + block);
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
