#include "fuzz/json_mutation.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <random>
#include <vector>

#include "io/limits.h"

namespace tideflow::testing {
namespace {

using Document = nlohmann::json;

struct Place {
  Document* value;
  /// Of the nearest object above it.
  std::string_view key;
};

void collect_places(Document& json, std::string_view key, std::vector<Place>& places) {
  places.push_back({&json, key});
  if (!json.is_structured()) return;
  for (auto item = json.begin(); item != json.end(); ++item) {
    collect_places(*item, json.is_object() ? item.key() : key, places);
  }
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  void change(Document& json, Document& donor) {
    std::vector<Place> places = places_in(json);
    // Sizes, axes and positions are where most can go wrong.
    const auto is_other = [](const Place& place) { return !place.value->is_number_unsigned(); };
    if (below(2) == 0 && !std::ranges::all_of(places, is_other)) std::erase_if(places, is_other);
    const Place place = any_of(places);
    Document& value = *place.value;
    const std::size_t choice = below(10);
    if (choice == 0) {
      value = any_of(std::vector<Document>{nullptr, "", true, 0.5, -1, Document::array(),
                                           Document::object(), Document::array({value})});
    } else if (choice < 3 || value.is_string() || value.is_null()) {
      value = like(place, donor);
    } else if (value.is_boolean()) {
      value = !value.get<bool>();
    } else if (value.is_number()) {
      value = any_number();
    } else if (choice < 6 && !value.empty()) {
      value.erase(std::next(value.begin(), static_cast<std::ptrdiff_t>(below(value.size()))));
    } else if (value.is_array()) {
      value.push_back(value.empty() ? any_number() : Document(value[below(value.size())]));
    } else if (const Document other = like(place, donor); other.is_object()) {
      value.insert(other.begin(), other.end());
    }
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }

  template <class T>
  T any_of(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  static std::vector<Place> places_in(Document& json) {
    std::vector<Place> places;
    collect_places(json, "", places);
    return places;
  }

  Document any_number() {
    using Limits = std::numeric_limits<std::int64_t>;
    if (below(4) > 0) return static_cast<std::int64_t>(below(12)) - 2;
    return any_of<std::int64_t>({33, -33, 1L << 31, 1L << 32, 1L << 40, 1L << 62, Limits::max(),
                                 Limits::min(), -Limits::max()});
  }

  /// Mostly a value of the same type under the same key.
  Document like(const Place& place, Document& donor) {
    const std::vector<Place> all = places_in(donor);
    std::vector<Place> similar = all;
    std::erase_if(similar, [&](const Place& other) {
      return other.key != place.key ||
             (!place.value->is_null() && other.value->type() != place.value->type());
    });
    return *any_of(similar.empty() || below(8) == 0 ? all : similar).value;
  }

  std::mt19937 random_;
};

}  // namespace

std::optional<std::string> mutated_json(std::string_view text, std::string_view donor,
                                        unsigned seed) {
  if (!text.starts_with('{') || io::is_too_deep(text) || io::is_too_deep(donor))
    return std::nullopt;
  Document json = Document::parse(text, nullptr, /*allow_exceptions=*/false);
  Document other = Document::parse(donor, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object() || !other.is_object()) return std::nullopt;
  Mutator(seed).change(json, other);
  return json.dump();
}

}  // namespace tideflow::testing
