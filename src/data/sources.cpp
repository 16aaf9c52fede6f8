// The sources that read no file, but for `from_tensor_slices`.
#include <glob.h>

#include <algorithm>
#include <set>
#include <utility>

#include "data/elements.h"
#include "data/randomness.h"
#include "data/stage.h"
#include "runtime/apply.h"

namespace tideflow::data {
namespace {

/// Scalars that are a function of their position.
class NumberCursor final : public Cursor {
 public:
  NumberCursor(std::int64_t count, DType dtype, std::function<std::int64_t(std::int64_t)> number)
      : count_(count), dtype_(dtype), number_(std::move(number)) {}

  std::optional<Nest> next() override {
    if (position_ == count_) return std::nullopt;
    return Tensor(scalar_array(number_(position_++)).converted(dtype_));
  }
  std::int64_t skip(std::int64_t count) override {
    count = std::min(count, count_ - position_);
    position_ += count;
    return count;
  }

 private:
  std::int64_t count_;
  DType dtype_;
  std::function<std::int64_t(std::int64_t)> number_;
  std::int64_t position_ = 0;
};

Dataset progression(std::string_view op, std::int64_t start, std::int64_t step,
                    std::int64_t cardinality, DType dtype) {
  if (!is_numeric(dtype)) fail<DTypeError>(op, "cannot count in {}.", dtype);
  const auto number = [start, step](std::int64_t position) {
    // Unsigned, because the product may overflow where the sum does not.
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(start) +
                                     static_cast<std::uint64_t>(step) *
                                         static_cast<std::uint64_t>(position));
  };
  const std::int64_t count = cardinality == kInfiniteCardinality ? kNoLimit : cardinality;
  return make_stage(placeholder({{}, dtype}), cardinality, {}, [=](const Pass& /*pass*/) {
    return std::make_unique<NumberCursor>(count, dtype, number);
  });
}

std::int64_t steps_between(std::int64_t start, std::int64_t stop, std::int64_t step) {
  if (step > 0 ? start >= stop : start <= stop) return 0;
  const auto distance = [](std::int64_t a, std::int64_t b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t steps = (distance(start, stop) - 1) / distance(step, 0) + 1;
  return static_cast<std::int64_t>(std::min<std::uint64_t>(steps, kNoLimit));
}

class GeneratorCursor final : public Cursor {
 public:
  GeneratorCursor(Dataset::Generator generator, const Nest& spec)
      : generator_(std::move(generator)), spec_(spec) {}

  std::optional<Nest> next() override {
    const std::optional<Nest> element = generator_ ? generator_() : std::nullopt;
    if (element) return conformed("from_generator", spec_, *element);
    generator_ = nullptr;
    return std::nullopt;
  }

 private:
  Dataset::Generator generator_;
  const Nest& spec_;
};

void add_matching_paths(const std::string& pattern, std::set<std::string>& paths) {
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> freed(&matches, ::globfree);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe unless it expands "~".
  if (::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches) != 0) return;
  paths.insert(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
}

}  // namespace

Dataset Dataset::from_tensors(const Nest& element) {
  const auto only = std::make_shared<const std::vector<Nest>>(1, as_element(element));
  return make_stage(spec_of(only->front()), 1, {}, [only](const Pass& /*pass*/) {
    require_data(only->front());
    return open_list(only);
  });
}

Dataset Dataset::from_generator(std::function<Generator()> start, const Nest& element_spec) {
  const Nest spec = spec_of(element_spec);
  return make_stage(spec, kUnknownCardinality, {},
                    [start = std::move(start), spec](const Pass& /*pass*/) {
                      return std::make_unique<GeneratorCursor>(start(), spec);
                    });
}

Dataset Dataset::range(std::int64_t start, std::int64_t stop, std::int64_t step, DType dtype) {
  if (step == 0) fail<ValueError>("range", "the step must not be 0.");
  return progression("range", start, step, steps_between(start, stop, step), dtype);
}

Dataset Dataset::counter(std::int64_t start, std::int64_t step, DType dtype) {
  return progression("counter", start, step, kInfiniteCardinality, dtype);
}

Dataset Dataset::random(std::optional<std::int64_t> seed, bool rerandomize_each_iteration) {
  Randomness randomness = with_random_stage({}, seed);
  const OrderSeed order(randomness.stages.back(), seed.has_value(), rerandomize_each_iteration);
  return make_stage(placeholder({{}, int64}), kInfiniteCardinality, std::move(randomness),
                    [order](const Pass& pass) {
                      return std::make_unique<NumberCursor>(
                          kNoLimit, int64, [key = order(pass)](std::int64_t position) {
                            return static_cast<std::uint32_t>(draw_at(key, position));
                          });
                    });
}

Dataset Dataset::list_files(const std::vector<std::string>& patterns) {
  std::set<std::string> paths;
  std::string listed;
  for (const std::string& pattern : patterns) {
    add_matching_paths(pattern, paths);
    listed += fmt::format("{}\"{}\"", listed.empty() ? "" : " or ", pattern);
  }
  if (patterns.empty()) fail<ValueError>("list_files", "there is no pattern.");
  if (paths.empty()) fail<NotFoundError>("list_files", "no file matches {}.", listed);
  return from_tensor_slices(constant(std::vector<std::string>(paths.begin(), paths.end())));
}

}  // namespace tideflow::data
