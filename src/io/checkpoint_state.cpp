#include "io/checkpoint_state.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <charconv>
#include <optional>

#include "tideflow/core/error.h"
#include "tideflow/io/text.h"

namespace tideflow::io {
namespace {

/// TensorFlow writes bytes beyond ASCII in octal. A backslash that starts no such escape is kept:
/// it is in a Windows path that was typed by hand.
std::string unescaped_state_text(std::string_view quoted) {
  constexpr std::string_view kEscaped = "\\\"'";
  constexpr std::size_t kOctalSize = 4;
  std::string text;
  for (std::string_view rest = quoted.substr(1, quoted.size() - 2); !rest.empty();) {
    const bool escapes = rest.size() > 1 && rest[0] == '\\';
    const char* const end = rest.data() + std::min(kOctalSize, rest.size());
    unsigned char byte = 0;
    if (escapes && std::from_chars(&rest[1], end, byte, 8).ptr == rest.data() + kOctalSize) {
      text += static_cast<char>(byte);
      rest.remove_prefix(kOctalSize);
      continue;
    }
    if (escapes && kEscaped.find(rest[1]) != std::string_view::npos) rest.remove_prefix(1);
    text += rest[0];
    rest.remove_prefix(1);
  }
  return text;
}

}  // namespace

std::vector<std::string> read_checkpoint_state(const Path& file) {
  static const RE2 field(
      R"re(\s*(\w+)\s*:\s*(?:("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|[-+]?\d[-+.\w]*)\s*[,;]?)re",
      RE2::Latin1);
  static const RE2 blank(R"(\s*(#.*)?)", RE2::Latin1);
  const auto damage = [&](std::string_view cause) {
    return DataLossError(fmt::format(
        "TensorFlow's list of checkpoints \"{}\" is damaged: {}. Mend it, or name a checkpoint by "
        "its prefix.",
        file.string(), cause));
  };
  std::vector<std::string> prefixes;
  std::string latest;
  LineReader lines(file);
  for (int number = 1; const std::optional<std::string> line = lines.next(); ++number) {
    re2::StringPiece rest(*line);
    for (std::string name, quoted; RE2::Consume(&rest, field, &name, &quoted);) {
      if (quoted.empty()) continue;
      if (name == "model_checkpoint_path") {
        latest = unescaped_state_text(quoted);
      } else if (name == "all_model_checkpoint_paths") {
        prefixes.push_back(unescaped_state_text(quoted));
      }
    }
    if (!RE2::FullMatch(rest, blank)) {
      throw damage(fmt::format("line {} is not of the form name: \"value\"", number));
    }
  }
  if (latest.empty()) throw damage("it has no model_checkpoint_path");
  prefixes.push_back(latest);
  return prefixes;
}

}  // namespace tideflow::io
