#include "data/cache.h"

#include <mutex>
#include <utility>

#include "data/randomness.h"

namespace tideflow::data {
namespace {

class MemoryStore final : public CacheStore {
 public:
  CursorPointer read(std::int64_t seed) override {
    const std::scoped_lock lock(mutex_);
    return elements_ && seed == seed_ ? open_list(elements_) : nullptr;
  }
  std::unique_ptr<CacheWriter> write(std::int64_t seed) override {
    return std::make_unique<Writer>(*this, seed);
  }

 private:
  class Writer final : public CacheWriter {
   public:
    Writer(MemoryStore& store, std::int64_t seed) : store_(store), seed_(seed) {}

    void add(const Nest& element) override { elements_.push_back(element); }
    void finish() override {
      auto kept = std::make_shared<const std::vector<Nest>>(std::move(elements_));
      const std::scoped_lock lock(store_.mutex_);
      store_.elements_.swap(kept);
      store_.seed_ = seed_;
    }

   private:
    MemoryStore& store_;
    std::int64_t seed_;
    std::vector<Nest> elements_;
  };

  std::mutex mutex_;
  std::shared_ptr<const std::vector<Nest>> elements_;
  std::int64_t seed_ = 0;
};

class FillingCursor final : public Cursor {
 public:
  FillingCursor(CursorPointer input, std::int64_t cardinality, std::unique_ptr<CacheWriter> writer)
      : input_(std::move(input)), cardinality_(cardinality), writer_(std::move(writer)) {}

  std::optional<Nest> next() override {
    // If anything throws, the pass has a hole, and the writer is dropped.
    std::unique_ptr<CacheWriter> writer = std::move(writer_);
    std::optional<Nest> element = input_->next();
    if (!writer) return element;
    if (element) writer->add(*element);
    // A reader that counts its steps never asks for the end.
    if (!element || ++count_ == cardinality_) {
      writer->finish();
    } else {
      writer_ = std::move(writer);
    }
    return element;
  }

 private:
  CursorPointer input_;
  std::int64_t cardinality_;
  std::int64_t count_ = 0;
  std::unique_ptr<CacheWriter> writer_;
};

}  // namespace

Dataset Dataset::cache(const std::string& filename) const {
  const std::shared_ptr<CacheStore> store =
      filename.empty() ? std::make_shared<MemoryStore>() : file_store(filename, element_spec());
  return make_stage(element_spec(), cardinality(), {.stages = source().randomness().stages},
                    [input = *this, store](const Pass& /*pass*/) -> CursorPointer {
                      // Whichever pass fills it, in whichever process, the elements are the same.
                      const std::int64_t seed = joint_seed(input.source().randomness());
                      if (CursorPointer kept = store->read(seed)) return kept;
                      return std::make_unique<FillingCursor>(input.source().open({.seed = seed}),
                                                             input.cardinality(),
                                                             store->write(seed));
                    });
}

}  // namespace tideflow::data
