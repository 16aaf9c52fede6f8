// Random bits from the counter-based generator Philox 4x32-10. A key names an endless sequence of
// 32-bit words, any part of which can be computed without what comes before.
#pragma once

#include <cstdint>

namespace tideflow::cpu {

/// Philox makes this many words at a time.
inline constexpr std::int64_t kWordsPerBlock = 4;

/// Writes blocks [first, first + count) of the sequence that two int64 name. The range must not
/// cross a multiple of 2^32.
using RandomBlocks = void (*)(const std::int64_t* key, std::uint64_t first, std::uint32_t count,
                              std::uint32_t* words);

/// The version for this processor. All give the same words.
RandomBlocks random_blocks();

}  // namespace tideflow::cpu
