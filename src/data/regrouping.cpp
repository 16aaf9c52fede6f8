#include "tideflow/data/regrouping.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/interrupt.h"
#include "data/elements.h"
#include "data/stage.h"
#include "runtime/apply.h"
#include "runtime/trace.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/function.h"

namespace tideflow::data {
namespace {

class StatefulCursor final : public Cursor {
 public:
  explicit StatefulCursor(Dataset::Generator next) : next_(std::move(next)) {}
  std::optional<Nest> next() override { return next_(); }

 private:
  Dataset::Generator next_;
};

/// `start` is given the cursor of a pass over `input`, and returns what reads it.
template <class Start>
Dataset stage_with_state(const Dataset& input, Nest spec, std::int64_t cardinality,
                         const Start& start) {
  return make_stage(std::move(spec), cardinality, input.source().randomness(),
                    [input, start](const Pass& pass) {
                      const std::shared_ptr<Cursor> cursor = input.source().open(pass);
                      return std::make_unique<StatefulCursor>(start(cursor));
                    });
}

Nest scan_step(const ElementFunction& function, const Nest& state, const Nest& element) {
  Nest pair = as_element(function(Nest::list({state, element})));
  if (pair.kind() == Nest::Kind::list && pair.items().size() == 2) return pair;
  fail<ValueError>("scan", "the function must return a state and an output, not {}.",
                   to_string(pair));
}

Nest with_keys(const ElementFunction& key, const Nest& element) {
  const Tensor number = as_element(key(element)).tensor();
  if (number.rank() == 0 && is_integer(number.dtype()))
    return Nest::list({cast(number, int64), element});
  fail<DTypeError>("group_by_window", "a key must be an integer scalar, not {}.", number.spec());
}

/// Pairs of a key and a dataset of the elements that were gathered for it.
Dataset windows_by_key(const Dataset& input, const ElementFunction& key,
                       const std::function<std::int64_t(std::int64_t key)>& size) {
  const Dataset keyed = input.map([key](const Nest& element) { return with_keys(key, element); });
  const Nest& spec = input.element_spec();
  const Nest pair_spec = Nest::list({placeholder({{}, int64}), list_dataset(spec, {}).to_nest()});
  return stage_with_state(
      keyed, pair_spec, kUnknownCardinality, [spec, size](const std::shared_ptr<Cursor>& cursor) {
        return [=, groups = std::map<std::int64_t, std::vector<Nest>>()]() mutable {
          const auto take = [&](std::int64_t number) {
            const Dataset window = list_dataset(spec, std::move(groups.extract(number).mapped()));
            return std::optional(Nest::list({scalar(number, int64), window.to_nest()}));
          };
          while (const std::optional<Nest> pair = cursor->next()) {
            poll_interrupt();
            const auto number = pair->at(0).tensor().item<std::int64_t>();
            groups[number].push_back(pair->at(1));
            if (std::ssize(groups[number]) >= size(number)) return take(number);
          }
          return groups.empty() ? std::nullopt : take(groups.begin()->first);
        };
      });
}

}  // namespace

Dataset scan(const Dataset& input, const Nest& initial_state, const ElementFunction& function) {
  const Nest start = as_element(initial_state);
  const Nest spec = [&] {
    Trace trace;
    const auto symbol = [&](const Tensor& x) { return trace.add_parameter(x.spec()); };
    const Nest state = start.map(symbol);
    const Nest stepped = scan_step(function, state, input.element_spec().map(symbol));
    const bool keeps_shape = std::ranges::equal(state.flatten(), stepped.at(0).flatten(), {},
                                                &Tensor::shape, &Tensor::shape);
    return keeps_shape ? spec_of(stepped.at(1)) : with_unknown_sizes(stepped.at(1));
  }();
  const Function step(
      [function](const Nest& pair) { return scan_step(function, pair.at(0), pair.at(1)); },
      {.name = "scan", .reduce_retracing = true});
  return stage_with_state(input, spec, input.cardinality(),
                          [=](const std::shared_ptr<Cursor>& cursor) {
                            return [=, state = start]() mutable -> std::optional<Nest> {
                              const std::optional<Nest> element = cursor->next();
                              if (!element) return std::nullopt;
                              const Nest stepped = step(Nest::list({state, *element}));
                              state = stepped.at(0);
                              return conformed("scan", spec, stepped.at(1));
                            };
                          });
}

Dataset unique(const Dataset& input) {
  const Nest& spec = input.element_spec();
  const bool is_scalar = spec.kind() == Nest::Kind::tensor && spec.tensor().rank() == 0;
  if (!is_scalar || is_floating(spec.tensor().dtype())) {
    fail<DTypeError>("unique", "it takes scalar integers or strings, not {}.", to_string(spec));
  }
  return stage_with_state(
      input, spec, kUnknownCardinality, [](const std::shared_ptr<Cursor>& cursor) {
        return [cursor, seen = std::set<std::string>()]() mutable -> std::optional<Nest> {
          while (std::optional<Nest> element = cursor->next()) {
            poll_interrupt();
            const Tensor& x = element->tensor();
            const bool is_text = x.dtype() == DType::string;
            if (seen.insert(is_text ? x.item<std::string>() : to_string(x)).second) return element;
          }
          return std::nullopt;
        };
      });
}

Dataset ignore_errors(const Dataset& input) {
  return stage_with_state(input, input.element_spec(), kUnknownCardinality,
                          [](const std::shared_ptr<Cursor>& cursor) {
                            return [cursor] {
                              while (true) {
                                try {
                                  return cursor->next();
                                } catch (const Error&) {
                                  poll_interrupt();
                                }
                              }
                            };
                          });
}

Dataset group_by_window(const Dataset& input, const ElementFunction& key,
                        const ElementFunction& reduce, std::int64_t window_size) {
  require_count("group_by_window", "window_size", window_size, 1);
  return windows_by_key(input, key, [=](std::int64_t) { return window_size; }).flat_map(reduce);
}

Dataset bucket_by_sequence_length(const Dataset& input, const ElementFunction& length,
                                  const Ints& boundaries, const Ints& batch_sizes,
                                  const PaddedBatchOptions& options) {
  constexpr std::string_view kOp = "bucket_by_sequence_length";
  if (batch_sizes.size() != boundaries.size() + 1 || !std::ranges::is_sorted(boundaries)) {
    fail<ValueError>(kOp, "it needs rising boundaries, and one more batch size than boundaries.");
  }
  require_count(kOp, "a batch size", std::ranges::min(batch_sizes), 1);
  const auto bucket = [=](const Nest& element) {
    return count_nonzero(constant(boundaries) <= cast(as_element(length(element)), int64));
  };
  PaddedBatchOptions whole = options;
  whole.drop_remainder = false;
  const Dataset windows =
      windows_by_key(input, bucket, [=](std::int64_t i) { return batch_sizes[i]; });
  const Nest spec = input.padded_batch(1, whole).element_spec();
  return stage_with_state(
      windows, spec, kUnknownCardinality, [=](const std::shared_ptr<Cursor>& cursor) {
        return [=]() -> std::optional<Nest> {
          while (const std::optional<Nest> pair = cursor->next()) {
            const std::int64_t size = batch_sizes[pair->at(0).tensor().item<std::int64_t>()];
            const Dataset batches = Dataset::from_nest(pair->at(1)).padded_batch(size, options);
            if (std::optional<Nest> batch = batches.source().open({})->next()) return batch;
          }
          return std::nullopt;
        };
      });
}

}  // namespace tideflow::data
