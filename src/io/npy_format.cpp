#include "io/npy_format.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "core/format.h"
#include "io/bytes.h"
#include "io/encoding.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    float size = exponent == 0 ? std::ldexp(static_cast<float>(fraction), -24)
                               : std::ldexp(static_cast<float>(fraction + 1024), exponent - 25);
    if (exponent == 31) {
      using Limits = std::numeric_limits<float>;
      size = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
    }
    return bits >> 15 == 0 ? size : -size;
  }
};

template <class Stored, class Element>
void decode_npy_numbers(std::string_view bytes, Array& target, std::int64_t at,
                        std::int64_t stride) {
  Element* const elements = target.mutable_values<Element>().data();
  for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(Stored), at += stride) {
    const auto value = number_at<Stored>(bytes.data() + offset);
    if constexpr (std::is_same_v<Stored, std::uint64_t>) {
      if (!std::in_range<Element>(value)) {
        throw ValueError(fmt::format("the uint64 {} does not fit in int64", value));
      }
    }
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): a signed byte is a number, not a character.
    elements[at] = static_cast<Element>(value);
  }
}

struct NpyNumberType {
  char kind;
  std::size_t size;
  DType dtype;
  void (*decode)(std::string_view bytes, Array& target, std::int64_t at, std::int64_t stride);
};

template <class Stored, class Element = Stored>
constexpr NpyNumberType npy_number_type(char kind) {
  return {kind, sizeof(Stored), dtype_of<Element>(), decode_npy_numbers<Stored, Element>};
}

/// The first row for each dtype is how that dtype is written.
constexpr std::array kNpyNumberTypes{
    npy_number_type<float>('f'),
    npy_number_type<double>('f'),
    npy_number_type<std::int32_t>('i'),
    npy_number_type<std::int64_t>('i'),
    npy_number_type<std::uint8_t>('u'),
    npy_number_type<std::uint8_t, bool>('b'),
    npy_number_type<Half, float>('f'),
    npy_number_type<std::int8_t, std::int32_t>('i'),
    npy_number_type<std::int16_t, std::int32_t>('i'),
    npy_number_type<std::uint16_t, std::int32_t>('u'),
    npy_number_type<std::uint32_t, std::int64_t>('u'),
    npy_number_type<std::uint64_t, std::int64_t>('u'),
};

const NpyNumberType* number_type_of(const NpyHeader& header) {
  for (const NpyNumberType& type : kNpyNumberTypes) {
    if (type.kind == header.kind && type.size == header.element_size) return &type;
  }
  return nullptr;
}

/// What follows `key` in the header, which is a Python dictionary of three entries.
std::string_view npy_entry(std::string_view dictionary, std::string_view key) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) throw ValueError(fmt::format("its header has no {}", key));
  const std::string_view rest = dictionary.substr(colon + 1);
  return rest.substr(std::min(rest.find_first_not_of(' '), rest.size()));
}

Ints npy_sizes(std::string_view tuple) {
  const std::size_t end = tuple.find(')');
  if (!tuple.starts_with('(') || end == std::string_view::npos) {
    throw ValueError("the shape in its header is damaged");
  }
  Ints sizes;
  // Python 2 wrote an L after each size.
  for (std::size_t at = 1; (at = tuple.find_first_not_of(", L", at)) < end;) {
    const auto [stop, error] = std::from_chars(&tuple[at], &tuple[end], sizes.emplace_back());
    if (error != std::errc() || sizes.back() < 0)
      throw ValueError("the shape in its header is damaged");
    at = stop - tuple.data();
  }
  return sizes;
}

/// From such as '<f4'.
void read_npy_type(std::string_view entry, NpyHeader& header) {
  if (entry.starts_with('[')) throw ValueError("it holds records. Save each field as an array");
  const std::string_view type =
      entry.empty() ? entry : entry.substr(1, entry.find(entry[0], 1) - 1);
  if (type.find_first_of("<>|=") != 0 || type.size() < 2) {
    throw ValueError("the dtype in its header is damaged");
  }
  header.is_big_endian = type[0] == '>';
  header.kind = type[1];
  if (header.kind == 'O') {
    throw ValueError(
        "it holds pickled Python objects, which could run code. Save numbers or strings");
  }
  std::uint32_t count = 0;
  std::from_chars(type.data() + 2, type.data() + type.size(), count);
  header.element_size = header.kind == 'U' ? std::size_t{4} * count : count;
  if ((header.kind == 'S' || header.kind == 'U') && count > 0) {
    header.spec.dtype = DType::string;
  } else if (const NpyNumberType* number = number_type_of(header)) {
    header.spec.dtype = number->dtype;
  } else {
    throw ValueError(fmt::format("Tideflow has no dtype for NumPy's {}", type));
  }
}

}  // namespace

NpyHeader read_npy_header(ByteStream& stream, std::uint64_t file_size) {
  if (stream.peek().empty()) throw ValueError("it is empty");
  if (!stream.peek().starts_with(kNpyMagic.substr(0, stream.peek().size()))) {
    const std::string_view known = describe_signature(stream.peek());
    throw ValueError(std::string(known.empty() ? "it is of another format" : known));
  }
  NpyHeader header;
  const auto take = [&](std::uint64_t count) {
    header.size += count;
    constexpr std::uint64_t kLongestHeader = 1 << 20;
    if (header.size > kLongestHeader) throw ValueError("its header is longer than 1 MB");
    std::string bytes = header.size <= file_size ? stream.read(count) : "";
    if (bytes.size() < count) throw ValueError("it is cut short in its header");
    return bytes;
  };
  const int version = static_cast<unsigned char>(take(kNpyMagic.size() + 2)[kNpyMagic.size()]);
  if (version < 1 || version > 3)
    throw ValueError(fmt::format("its version, {}, is unknown", version));
  const std::string dictionary = take(version == 1 ? number_at<std::uint16_t>(take(2).data())
                                                   : number_at<std::uint32_t>(take(4).data()));
  read_npy_type(npy_entry(dictionary, "descr"), header);
  const std::string_view order = npy_entry(dictionary, "fortran_order");
  header.is_fortran = order.starts_with("True");
  if (!header.is_fortran && !order.starts_with("False")) throw ValueError("its header is damaged");

  const Ints sizes = npy_sizes(npy_entry(dictionary, "shape"));
  const std::optional<std::uint64_t> needed = claimed_bytes(sizes, header.element_size);
  if (!needed)
    throw ValueError(fmt::format("its header claims the impossible shape {}", to_string(sizes)));
  if (const std::uint64_t present = file_size - header.size; present != *needed) {
    throw ValueError(fmt::format("it is {}: the shape {} needs {} bytes, but {} follow",
                                 present < *needed ? "cut short" : "longer than one array",
                                 to_string(sizes), *needed, present));
  }
  header.spec.shape = sizes;
  return header;
}

void decode_npy_elements(const NpyHeader& header, std::string bytes, Array& target,
                         std::int64_t first, std::int64_t stride) {
  const std::size_t unit = header.kind == 'U' ? 4 : header.kind == 'S' ? 1 : header.element_size;
  for (auto word = bytes.begin(); header.is_big_endian && word != bytes.end(); word += unit) {
    std::reverse(word, word + unit);
  }
  if (const NpyNumberType* number = number_type_of(header)) {
    number->decode(bytes, target, first, stride);
    return;
  }
  Transcoder coder("UTF-32LE");
  for (std::size_t at = 0; at < bytes.size(); at += header.element_size, first += stride) {
    std::optional<std::string> text = bytes.substr(at, header.element_size);
    if (header.kind == 'U') text = coder.convert_all(*text);
    if (!text) throw ValueError("it holds text that is not valid Unicode");
    text->erase(text->find_last_not_of('\0') + 1);
    target.mutable_values<std::string>()[first] = std::move(*text);
  }
}

std::string encode_npy(const Array& array) {
  std::string type;
  std::size_t longest = 1;
  if (array.dtype() == DType::string) {
    for (const std::string& text : array.values<std::string>()) {
      if (text.ends_with('\0'))
        throw ValueError("an .npy file cannot hold a string that ends in a zero byte.");
      longest = std::max(longest, text.size());
    }
    type = fmt::format("|S{}", longest);
  } else {
    const auto* number = std::find_if(kNpyNumberTypes.begin(), kNpyNumberTypes.end(),
                                      [&](const auto& row) { return row.dtype == array.dtype(); });
    type = fmt::format("{}{}{}", number->size == 1 ? '|' : '<', number->kind, number->size);
  }
  std::string sizes;
  for (const std::int64_t size : array.shape()) sizes += fmt::format("{}, ", size);
  std::string dictionary =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, sizes);
  // The data starts at a multiple of 64, after the magic, the version, the length and a line end.
  dictionary.append(63 - (kNpyMagic.size() + 4 + dictionary.size()) % 64, ' ');
  dictionary += '\n';

  std::string bytes =
      fmt::format("{}\x01{}{}{}", kNpyMagic, '\0',
                  bytes_of(static_cast<std::uint16_t>(dictionary.size())), dictionary);
  if (array.dtype() != DType::string) return std::move(bytes += bytes_of(array));
  for (const std::string& text : array.values<std::string>()) {
    bytes.append(text).append(longest - text.size(), '\0');
  }
  return bytes;
}

}  // namespace tideflow::io
