// Datasets side by side, and one after another.
#include <algorithm>
#include <utility>

#include "data/elements.h"
#include "data/randomness.h"
#include "data/stage.h"
#include "graph/branch.h"
#include "runtime/apply.h"

namespace tideflow::data {
namespace {

class ZipCursor final : public Cursor {
 public:
  ZipCursor(const Nest& datasets, const Pass& pass) : datasets_(datasets) {
    for (const Nest& leaf : leaves_of(datasets)) {
      const Pass own = input_pass(pass, std::ssize(inputs_));
      inputs_.push_back(Dataset::from_nest(leaf).source().open(own));
    }
  }

  std::optional<Nest> next() override {
    std::vector<Nest> parts;
    std::exception_ptr failure;
    for (const CursorPointer& input : inputs_) {
      try {
        std::optional<Nest> part = input->next();
        if (!part) return end();
        parts.push_back(std::move(*part));
      } catch (const std::exception&) {
        // The others advance too, so that a caller who carries on gets no shifted pairs.
        if (!failure) failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
    if (inputs_.empty()) return std::nullopt;
    auto part = parts.begin();
    return map_leaves(datasets_, [&](const Nest& /*dataset*/) { return std::move(*part++); });
  }

  std::int64_t skip(std::int64_t count) override {
    // An endless input cannot be asked for all that is left.
    constexpr std::int64_t kMostAtOnce = 1 << 16;
    std::int64_t skipped = 0;
    while (skipped < count && !inputs_.empty()) {
      const std::int64_t wanted = std::min(count - skipped, kMostAtOnce);
      std::int64_t found = wanted;
      for (const CursorPointer& input : inputs_) found = input->skip(found);
      skipped += found;
      if (found < wanted) end();
    }
    return skipped;
  }

 private:
  std::nullopt_t end() {
    inputs_.clear();
    return std::nullopt;
  }

  const Nest& datasets_;
  std::vector<CursorPointer> inputs_;
};

std::int64_t shorter_cardinality(std::int64_t a, std::int64_t b) {
  if (a == kInfiniteCardinality || b == kInfiniteCardinality) {
    return a == kInfiniteCardinality ? b : a;
  }
  return std::min(a, b);
}

class ConcatenationCursor final : public Cursor {
 public:
  ConcatenationCursor(const Source& first, const Source& second, const Nest& spec, const Pass& pass)
      : first_(first.open(input_pass(pass))), second_source_(second), spec_(spec), pass_(pass) {}

  std::optional<Nest> next() override {
    if (std::optional<Nest> element = first_ ? first_->next() : std::nullopt) return element;
    const std::optional<Nest> element = second().next();
    if (!element) return std::nullopt;
    return conformed("concatenate", spec_, *element);
  }
  std::int64_t skip(std::int64_t count) override {
    const std::int64_t skipped = first_ ? first_->skip(count) : 0;
    return skipped == count ? count : skipped + second().skip(count - skipped);
  }

 private:
  Cursor& second() {
    first_.reset();
    if (!second_) second_ = second_source_.open(input_pass(pass_, 1));
    return *second_;
  }

  CursorPointer first_;
  CursorPointer second_;
  const Source& second_source_;
  const Nest& spec_;
  Pass pass_;
};

Tensor common_placeholder(const Tensor& a, const Tensor& b) {
  constexpr std::string_view kUnlike = "one dataset has {} where the other has {}.";
  if (a.dtype() != b.dtype()) fail<DTypeError>("concatenate", kUnlike, a.spec(), b.spec());
  if (a.rank() != b.rank()) fail<ShapeError>("concatenate", kUnlike, a.spec(), b.spec());
  return placeholder(graph::common_spec(a.spec(), b.spec()));
}

std::int64_t summed_cardinality(std::int64_t a, std::int64_t b) {
  if (a == kInfiniteCardinality || b == kInfiniteCardinality) return kInfiniteCardinality;
  return a < 0 || b < 0 ? kUnknownCardinality : a + std::min(b, kNoLimit - a);
}

}  // namespace

Dataset Dataset::zip(const std::vector<Dataset>& datasets) {
  return zip_nest(tideflow::to_nest(datasets));
}

Dataset Dataset::zip_nest(const Nest& datasets) {
  if (leaves_of(datasets).empty()) fail<ValueError>("zip", "there is no dataset.");
  std::int64_t cardinality = kInfiniteCardinality;
  Randomness randomness;
  Nest spec = map_leaves(datasets, [&](const Nest& leaf) {
    const Dataset part = composed("zip", [&] { return from_nest(leaf); });
    cardinality = shorter_cardinality(cardinality, part.cardinality());
    randomness = merged(std::move(randomness), part.source().randomness());
    return part.element_spec();
  });
  return make_stage(
      std::move(spec), cardinality, std::move(randomness),
      [datasets](const Pass& pass) { return std::make_unique<ZipCursor>(datasets, pass); });
}

Dataset Dataset::enumerate(std::int64_t start) const { return zip({counter(start), *this}); }

Dataset Dataset::concatenate(const Dataset& other) const {
  const Nest spec =
      combine_tensors("concatenate", element_spec(), other.element_spec(), common_placeholder);
  return make_stage(spec, summed_cardinality(cardinality(), other.cardinality()),
                    merged(source().randomness(), other.source().randomness()),
                    [first = *this, other, spec](const Pass& pass) {
                      return std::make_unique<ConcatenationCursor>(first.source(), other.source(),
                                                                   spec, pass);
                    });
}

}  // namespace tideflow::data
