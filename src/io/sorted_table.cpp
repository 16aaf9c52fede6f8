#include "io/sorted_table.h"

#include <snappy.h>

#include <protozero/varint.hpp>

#include "io/bytes.h"
#include "io/masked_crc.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

constexpr std::uint64_t kTableMagic = 0xdb4775248b80fb57;
constexpr std::size_t kTableFooterSize = 48;
constexpr char kRawBlock = 0;
constexpr char kSnappyBlock = 1;

using TableEntries = std::map<std::string, std::string>;

[[noreturn]] void reject_table() { throw ValueError("it is damaged"); }

/// The unpacked block whose offset and size start `handle`.
std::string take_block(std::string_view table, std::string_view& handle) {
  take_bytes(table, take_varint(handle));
  const std::string_view block = take_bytes(table, take_varint(handle));
  const char type = take_bytes(table, 1).front();
  const auto checksum = number_at<std::uint32_t>(take_bytes(table, sizeof(std::uint32_t)).data());
  if (checksum != masked_crc({block.data(), block.size() + 1})) {
    throw ValueError("it is damaged: a block does not match its checksum");
  }
  if (type == kRawBlock) return std::string(block);
  std::string unpacked;
  // Checking first keeps a false size from being allocated.
  if (type != kSnappyBlock || !snappy::IsValidCompressedBuffer(block.data(), block.size()) ||
      !snappy::Uncompress(block.data(), block.size(), &unpacked)) {
    throw ValueError("a block is packed in an unknown way");
  }
  return unpacked;
}

void add_block_entries(std::string_view block, TableEntries& entries) {
  // The block ends with the offsets from which a search can restart, and then their number.
  constexpr std::uint64_t kWord = sizeof(std::uint32_t);
  if (block.size() < kWord) reject_table();
  const std::uint64_t restarts = number_at<std::uint32_t>(block.data() + block.size() - kWord);
  block = take_bytes(block, block.size() - (restarts + 1) * kWord);
  // Keys share their starts, but TensorFlow writes every sixteenth in full.
  std::uint64_t may_share = 64 * block.size();
  for (std::string key; !block.empty();) {
    const std::uint64_t shared = take_varint(block);
    const std::uint64_t own = take_varint(block);
    const std::uint64_t value_size = take_varint(block);
    if (shared > key.size() || shared > may_share) reject_table();
    may_share -= shared;
    key.resize(shared);
    key += take_bytes(block, own);
    if (!entries.emplace(key, take_bytes(block, value_size)).second) reject_table();
  }
}

}  // namespace

std::uint64_t take_varint(std::string_view& bytes) {
  const char* next = bytes.data();
  try {
    const std::uint64_t number = protozero::decode_varint(&next, next + bytes.size());
    bytes.remove_prefix(next - bytes.data());
    return number;
  } catch (const protozero::exception&) {
    reject_table();
  }
}

std::string_view take_bytes(std::string_view& bytes, std::uint64_t count) {
  if (count > bytes.size()) reject_table();
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

bool is_sorted_table(const Path& path) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return false;
  const InputFile file(path);
  std::uint64_t magic = 0;
  if (file.size() >= kTableFooterSize) file.read(file.size() - sizeof magic, &magic, sizeof magic);
  return magic == kTableMagic;
}

TableEntries parse_sorted_table(std::string_view bytes) {
  if (bytes.size() < kTableFooterSize || !bytes.ends_with(bytes_of(kTableMagic))) {
    throw ValueError("it is cut short, or of another format");
  }
  std::string_view footer = bytes.substr(bytes.size() - kTableFooterSize);
  take_block(bytes, footer);  // Lists filters, of which TensorFlow writes none.
  TableEntries blocks;
  add_block_entries(take_block(bytes, footer), blocks);
  TableEntries entries;
  for (const auto& [last_key, position] : blocks) {
    std::string_view handle = position;
    add_block_entries(take_block(bytes, handle), entries);
  }
  return entries;
}

}  // namespace tideflow::io
