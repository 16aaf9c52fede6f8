#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tideflow::testing {

/// `text` with a part changed, dropped, repeated or taken from `donor`. Nothing unless both are
/// JSON. Changing bytes instead would seldom get past the JSON library.
std::optional<std::string> mutated_json(std::string_view text, std::string_view donor,
                                        unsigned seed);

}  // namespace tideflow::testing
