// From the bytes of a file to UTF-8.
#pragma once

#include <iconv.h>

#include <optional>
#include <string>
#include <string_view>

#include "io/stream.h"
#include "tideflow/io/text.h"

namespace tideflow::io {

class Transcoder {
 public:
  /// Throws ValueError if iconv does not know an encoding.
  explicit Transcoder(const std::string& from, const std::string& to = "UTF-8");
  ~Transcoder() { ::iconv_close(state_); }
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;

  /// Converts as much of `input` as it can onto `output`, and leaves the rest in `input`. False if
  /// it stopped at invalid bytes, and not at the end or within a last character.
  bool convert(std::string_view& input, std::string& output);
  /// Nothing unless all of `input` is valid.
  std::optional<std::string> convert_all(std::string_view input);

 private:
  iconv_t state_;
};

/// The text of a file, unpacked and without a byte-order mark.
ByteStream open_text(const Path& path, const TextOptions& options);

/// UTF-8 in small letters and with its accents composed, whatever the process's locale.
std::string fold_case(std::string_view text);
/// Also without invisible characters, and with plain letters, spaces, dashes and quotes in place of
/// full-width and typographic ones.
std::string fold_appearance(std::string_view text);

}  // namespace tideflow::io
