#include "data/stage.h"

#include <algorithm>
#include <utility>

#include "core/interrupt.h"
#include "data/elements.h"
#include "runtime/apply.h"

namespace tideflow::data {
namespace {

class Stage final : public Source {
 public:
  Stage(Nest element_spec, std::int64_t cardinality, Randomness randomness,
        std::function<CursorPointer(const Pass&)> open)
      : Source(std::move(element_spec), cardinality, std::move(randomness)),
        open_(std::move(open)) {}

  CursorPointer open(const Pass& pass) const override { return open_(pass); }

 private:
  std::function<CursorPointer(const Pass&)> open_;
};

class ListCursor final : public Cursor {
 public:
  explicit ListCursor(std::shared_ptr<const std::vector<Nest>> elements)
      : elements_(std::move(elements)) {}

  std::optional<Nest> next() override {
    if (position_ == std::ssize(*elements_)) return std::nullopt;
    return (*elements_)[position_++];
  }
  std::int64_t skip(std::int64_t count) override {
    count = std::min(count, std::ssize(*elements_) - position_);
    position_ += count;
    return count;
  }

 private:
  std::shared_ptr<const std::vector<Nest>> elements_;
  std::int64_t position_ = 0;
};

struct DatasetLeaf final : HostValue {
  explicit DatasetLeaf(Dataset dataset) : dataset(std::move(dataset)) {}

  bool equals(const HostValue& other) const override {
    const auto* leaf = dynamic_cast<const DatasetLeaf*>(&other);
    return leaf != nullptr && &leaf->dataset.source() == &dataset.source();
  }
  std::string describe() const override {
    return "a dataset of " + to_string(dataset.element_spec());
  }

  Dataset dataset;
};

}  // namespace

std::int64_t Cursor::skip(std::int64_t count) {
  std::int64_t skipped = 0;
  for (; skipped < count && next(); ++skipped) poll_interrupt();
  return skipped;
}

std::optional<Nest> Cursor::next_batch(std::int64_t size) {
  const std::vector<Nest> elements = read_elements(*this, size);
  if (elements.empty()) return std::nullopt;
  return stack_elements(elements);
}

Nest Dataset::to_nest() const { return Nest::of(std::make_shared<const DatasetLeaf>(*this)); }

bool Dataset::is_dataset(const Nest& nest) { return host_value_as<DatasetLeaf>(nest) != nullptr; }

Dataset Dataset::from_nest(const Nest& nest) {
  if (const auto* leaf = host_value_as<DatasetLeaf>(nest)) return leaf->dataset;
  throw DTypeError(fmt::format("Expected a dataset, but got {}.", to_string(nest)));
}

Dataset make_stage(Nest element_spec, std::int64_t cardinality, Randomness randomness,
                   std::function<CursorPointer(const Pass&)> open) {
  return Dataset(std::make_shared<Stage>(std::move(element_spec), cardinality,
                                         std::move(randomness), std::move(open)));
}

CursorPointer open_list(std::shared_ptr<const std::vector<Nest>> elements) {
  return std::make_unique<ListCursor>(std::move(elements));
}

Dataset list_dataset(Nest element_spec, std::vector<Nest> elements) {
  const auto shared = std::make_shared<const std::vector<Nest>>(std::move(elements));
  return make_stage(std::move(element_spec), std::ssize(*shared), {},
                    [shared](const Pass& /*pass*/) { return open_list(shared); });
}

}  // namespace tideflow::data
