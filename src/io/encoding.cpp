#include "io/encoding.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <utility>

#include "io/deflate.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

using namespace std::string_view_literals;

class TranscodedBytes final : public ByteSource {
 public:
  TranscodedBytes(Path path, ByteStream bytes, const std::string& encoding)
      : path_(std::move(path)), bytes_(std::move(bytes)), encoding_(encoding), coder_(encoding) {}

  std::string_view next() override {
    text_.clear();
    while (text_.empty()) {
      const std::string more = bytes_.read(kChunkSize);
      if (more.empty() && unconverted_.empty()) break;
      unconverted_ += more;
      std::string_view rest = unconverted_;
      const bool is_valid = coder_.convert(rest, text_);
      if (text_.empty() && (!is_valid || more.empty())) {
        throw DataLossError(fmt::format(
            "Cannot read \"{}\", line {}: {} {}. Check `encoding`.", path_.string(), line_,
            is_valid ? "it ends within a character of" : "it is not", encoding_));
      }
      unconverted_.erase(0, unconverted_.size() - rest.size());
    }
    line_ += std::count(text_.begin(), text_.end(), '\n');
    return text_;
  }

 private:
  Path path_;
  ByteStream bytes_;
  std::string encoding_;
  Transcoder coder_;
  std::string unconverted_;
  std::string text_;
  std::int64_t line_ = 1;
};

/// What a byte-order mark declares. iconv takes the order of the bytes from the mark itself.
std::string marked_encoding(std::string_view start) {
  if (start.starts_with("\xff\xfe\0\0"sv) || start.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  return start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff") ? "UTF-16" : "";
}

/// Of bytes that are not UTF-8, only the ASCII letters change.
std::string folded_with(std::string_view text, int options) {
  std::string folded(text);
  for (char& letter : folded) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  if (std::all_of(folded.begin(), folded.end(), is_ascii)) return folded;

  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size = ::utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
      static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<void, decltype(&std::free)> owner(bytes, &std::free);
  return size < 0 ? folded : std::string(bytes, bytes + size);
}

}  // namespace

Transcoder::Transcoder(const std::string& from, const std::string& to)
    : state_(::iconv_open(to.c_str(), from.c_str())) {
  if (reinterpret_cast<std::intptr_t>(state_) != -1) return;
  throw ValueError(fmt::format(
      R"(`encoding` is "{}", which iconv does not know. It takes names such as "windows-1252", )"
      R"("latin1" and "utf-16le".)",
      from));
}

bool Transcoder::convert(std::string_view& input, std::string& output) {
  char* in = const_cast<char*>(input.data());
  std::size_t in_left = input.size();
  int code = 0;
  do {
    std::size_t out_left = 4 * in_left + 16;
    output.resize(output.size() + out_left);
    char* out = output.data() + output.size() - out_left;
    const std::size_t result = ::iconv(state_, &in, &in_left, &out, &out_left);
    code = result == static_cast<std::size_t>(-1) ? errno : 0;
    output.resize(output.size() - out_left);
  } while (code == E2BIG);
  input = {in, in_left};
  return code != EILSEQ;
}

std::optional<std::string> Transcoder::convert_all(std::string_view input) {
  std::string output;
  if (!input.empty()) convert(input, output);
  return input.empty() ? std::optional(output) : std::nullopt;
}

ByteStream open_text(const Path& path, const TextOptions& options) {
  ByteStream stream = open_unpacked(path, options.compression.value_or(Compression::none));
  if (!options.compression && stream.peek().starts_with("\x1f\x8b")) {
    stream = open_unpacked(path, Compression::gzip);
  }
  const std::string encoding =
      options.encoding.empty() ? marked_encoding(stream.peek()) : options.encoding;
  if (!encoding.empty()) {
    stream = ByteStream(std::make_unique<TranscodedBytes>(path, std::move(stream), encoding));
  }
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  if (stream.peek().starts_with(kMark)) stream.consume(kMark.size());
  return stream;
}

std::string fold_case(std::string_view text) { return folded_with(text, 0); }

std::string fold_appearance(std::string_view text) {
  return folded_with(text, UTF8PROC_COMPAT | UTF8PROC_IGNORE | UTF8PROC_LUMP);
}

}  // namespace tideflow::io
