#include "train/batch_reader.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "core/interrupt.h"
#include "data/stage.h"
#include "distribute/replica_nests.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/random.h"
#include "tideflow/runtime/mask.h"
#include "train/example_rows.h"

namespace tideflow {
namespace {

constexpr std::int64_t kDefaultBatchSize = 32;

Tensor order_for_pass(std::int64_t count, const data::Pass& pass) {
  return random::stateless_shuffle(range(Tensor(count), int64),
                                   constant<std::int64_t>({pass.seed, pass.epoch}));
}

std::optional<Nest> with_class_weights(std::optional<Nest> batch, const ClassWeights& weights) {
  if (!batch || weights.empty()) return batch;
  if (distribute::holds_per_replica(*batch)) {
    throw ValueError(
        "`class_weight` needs whole batches. Give `fit` the dataset before it is distributed.");
  }
  return weigh_classes(Batch::unpack(*batch), weights).pack();
}

class TensorBatchReader final : public BatchReader {
 public:
  TensorBatchReader(const Batch& examples, const ReadingOptions& options)
      : rows_(count_examples(examples)),
        examples_(weigh_classes(examples, options.class_weight).pack()),
        batch_size_(options.batch_size.value_or(
            options.steps ? std::max<std::int64_t>(data::divide_up(rows_, *options.steps), 1)
                          : kDefaultBatchSize)),
        count_(rows_ == 0 && options.keeps_empty_batch ? 1 : data::divide_up(rows_, batch_size_)),
        shuffles_(options.shuffle) {
    // A single batch is the tensors themselves, and the model may keep it for longer than the loan.
    if (count_ > 1) return;
    examples_ = examples_.map([](const Tensor& x) {
      return x.array().is_borrowed() ? with_mask(Tensor(x.array().clone()), mask_of(x)) : x;
    });
  }

  std::optional<std::int64_t> count() const override { return count_; }
  bool rows_vary() const override { return count_ > 1 && rows_ % batch_size_ != 0; }

  void restart(const std::optional<data::Pass>& pass) override {
    taken_ = 0;
    if (shuffles_ && pass) order_ = order_for_pass(rows_, *pass);
  }

  std::optional<Nest> next() override {
    if (taken_ == count_) return std::nullopt;
    const std::int64_t first = taken_++ * batch_size_;
    const std::int64_t rows = std::min(batch_size_, rows_ - first);
    if (!order_.defined()) return count_ == 1 ? examples_ : slice_examples(examples_, first, rows);
    return gather_examples(examples_, order_[Slice{first, first + rows}]);
  }

  void skip(std::int64_t batches) override {
    taken_ = std::clamp<std::int64_t>(batches, 0, count_);
  }

 private:
  std::int64_t rows_;
  Nest examples_;
  std::int64_t batch_size_;
  std::int64_t count_;
  bool shuffles_;
  Tensor order_;
  std::int64_t taken_ = 0;
};

class DatasetBatchReader final : public BatchReader {
 public:
  DatasetBatchReader(data::Dataset dataset, const ReadingOptions& options)
      : dataset_(std::move(dataset)), class_weight_(options.class_weight) {
    if (dataset_.cardinality() == data::kInfiniteCardinality && !options.steps) {
      throw ValueError(
          "The dataset has no end. Say how many batches to take from it, with `steps_per_epoch`, "
          "`validation_steps` or `steps`.");
    }
  }

  std::optional<std::int64_t> count() const override {
    const std::int64_t count = dataset_.cardinality();
    return count >= 0 ? std::optional(count) : std::nullopt;
  }

  bool rows_vary() const override {
    const Tensors specs = dataset_.element_spec().flatten();
    return std::any_of(specs.begin(), specs.end(),
                       [](const Tensor& x) { return x.rank() > 0 && x.shape()[0] == kUnknown; });
  }

  void restart(const std::optional<data::Pass>& pass) override {
    iterator_.reset();  // First, so that two passes never prefetch at once.
    iterator_ = pass ? std::make_unique<data::Iterator>(dataset_, *pass)
                     : std::make_unique<data::Iterator>(dataset_);
  }

  std::optional<Nest> next() override {
    return with_class_weights(iterator_->next(), class_weight_);
  }

 private:
  data::Dataset dataset_;
  ClassWeights class_weight_;
  std::unique_ptr<data::Iterator> iterator_;
};

class SequenceBatchReader final : public BatchReader {
 public:
  SequenceBatchReader(BatchSequence& sequence, const ReadingOptions& options)
      : sequence_(sequence), class_weight_(options.class_weight), shuffles_(options.shuffle) {}

  std::optional<std::int64_t> count() const override { return sequence_.size(); }
  bool rows_vary() const override { return true; }

  void restart(const std::optional<data::Pass>& pass) override {
    taken_ = 0;
    size_ = sequence_.size();
    order_.clear();
    if (shuffles_ && pass && size_)
      order_ = order_for_pass(*size_, *pass).to_vector<std::int64_t>();
  }

  std::optional<Nest> next() override {
    if (size_ && taken_ >= *size_) return std::nullopt;
    const std::int64_t index = order_.empty() ? taken_ : order_[static_cast<std::size_t>(taken_)];
    ++taken_;
    return with_class_weights(sequence_.batch(index), class_weight_);
  }

  void skip(std::int64_t batches) override {
    if (!size_) return BatchReader::skip(batches);
    taken_ = std::max<std::int64_t>(batches, 0);
  }

  bool reads_on() const override { return !sequence_.size(); }
  void begin_epoch() override { sequence_.on_epoch_begin(); }
  void end_epoch() override { sequence_.on_epoch_end(); }

 private:
  BatchSequence& sequence_;
  ClassWeights class_weight_;
  bool shuffles_;
  std::optional<std::int64_t> size_;
  Ints order_;
  std::int64_t taken_ = 0;
};

}  // namespace

void BatchReader::skip(std::int64_t batches) {
  while (batches-- > 0 && next()) poll_interrupt();
}

std::unique_ptr<BatchReader> BatchReader::open(const Examples& examples,
                                               const ReadingOptions& options) {
  const Examples::Source& source = examples.source();
  if (const auto* tensors = std::get_if<Batch>(&source)) {
    return std::make_unique<TensorBatchReader>(*tensors, options);
  }
  if (const auto* dataset = std::get_if<data::Dataset>(&source)) {
    return std::make_unique<DatasetBatchReader>(*dataset, options);
  }
  if (BatchSequence* const* sequence = std::get_if<BatchSequence*>(&source)) {
    return std::make_unique<SequenceBatchReader>(**sequence, options);
  }
  throw ValueError("There is no data: `x` is None.");
}

}  // namespace tideflow
