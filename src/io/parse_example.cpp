#include <algorithm>
#include <array>
#include <span>

#include "core/dispatch.h"
#include "io/host_op.h"
#include "tideflow/io/example.h"

namespace tideflow::io {
namespace {

constexpr std::string_view kParseExample = "parse_example";

/// One feature of each example of a batch.
template <class T>
class FeatureColumn {
 public:
  FeatureColumn(const std::vector<Example>& examples, const std::string& name, const Shape& batch)
      : batch_(batch) {
    lists_.reserve(examples.size());
    for (const Example& example : examples) {
      const auto found = example.find(name);
      const bool is_absent = found == example.end() || found->second.index() == 0;
      lists_.push_back(is_absent ? nullptr : std::get_if<std::vector<T>>(&found->second));
      if (is_absent || lists_.back() != nullptr) continue;
      constexpr std::array kKinds{"", "string", "float32", "int64"};
      throw DTypeError(
          fmt::format("it holds {}, not {}", kKinds[found->second.index()], dtype_of<T>()));
    }
  }

  Arrays parse(const FixedLenFeature& spec) const {
    Array result({extended(batch_, spec.shape.sizes()), spec.dtype});
    T* next = result.mutable_values<T>().data();
    for (const std::vector<T>* list : lists_) {
      if (list == nullptr && !spec.default_value.defined()) {
        throw ValueError("an example lacks it, and it has no `default_value`");
      }
      const std::span<const T> values = list ? std::span(*list) : spec.default_value.values<T>();
      if (values.size() != spec.shape.size()) {
        throw ShapeError(fmt::format("an example has {} values, but the shape {} needs {}",
                                     values.size(), spec.shape, spec.shape.size()));
      }
      next = std::copy(values.begin(), values.end(), next);
    }
    return {result};
  }

  Arrays parse(const FixedLenSequenceFeature& spec) const {
    const std::int64_t room = longest();
    const Shape blocks = extended(batch_, {room / spec.shape.size()});
    for (const std::vector<T>* list : lists_) {
      if (list == nullptr || list->size() % spec.shape.size() == 0) continue;
      throw ShapeError(fmt::format("an example has {} values, which are not whole blocks of {}",
                                   list->size(), spec.shape));
    }
    Array result({extended(blocks, spec.shape.sizes()), spec.dtype});
    T* next = result.mutable_values<T>().data();
    std::fill_n(next, result.size(),
                spec.padding_value.defined() ? spec.padding_value.item<T>() : T());
    for (const std::vector<T>* list : lists_) {
      if (list != nullptr) std::copy(list->begin(), list->end(), next);
      next += room;
    }
    return {result};
  }

  Arrays parse(const VarLenFeature& /*spec*/) const {
    Ints indices;
    std::vector<T> values;
    for (std::size_t row = 0; row < lists_.size(); ++row) {
      for (std::size_t i = 0; lists_[row] != nullptr && i < lists_[row]->size(); ++i) {
        if (batch_.rank() == 1) indices.push_back(static_cast<std::int64_t>(row));
        indices.push_back(static_cast<std::int64_t>(i));
        values.push_back((*lists_[row])[i]);
      }
    }
    const auto count = static_cast<std::int64_t>(values.size());
    return {constant(indices, {count, batch_.rank() + 1}).array(), constant(values).array(),
            constant(extended(batch_, {longest()}).sizes()).array()};
  }

 private:
  std::int64_t longest() const {
    std::size_t size = 0;
    for (const std::vector<T>* list : lists_) size = std::max(size, list ? list->size() : 0);
    return static_cast<std::int64_t>(size);
  }

  Shape batch_;
  /// Null where an example lacks the feature.
  std::vector<const std::vector<T>*> lists_;
};

Arrays parse_feature(const std::vector<Example>& examples, const std::string& name,
                     const Shape& batch, const FeatureSpec& feature) {
  return std::visit(
      [&](const auto& spec) {
        if (spec.dtype == float32) return FeatureColumn<float>(examples, name, batch).parse(spec);
        if (spec.dtype == int64)
          return FeatureColumn<std::int64_t>(examples, name, batch).parse(spec);
        return FeatureColumn<std::string>(examples, name, batch).parse(spec);
      },
      feature);
}

/// Gives `value` the feature's dtype.
void settle_default(Tensor& value, DType dtype, std::int64_t size) {
  if (!value.defined()) return;
  value = Tensor(value.array().converted(dtype));
  if (value.shape().size() == size) return;
  throw ShapeError(fmt::format("its default must have {} values, but is {}", size, value.spec()));
}

/// Checks the spec, and gives those of its results.
graph::Specs settle_feature(FeatureSpec& feature, const Shape& batch) {
  const DType dtype = std::visit([](const auto& spec) { return spec.dtype; }, feature);
  if (dtype != float32 && dtype != int64 && dtype != DType::string) {
    throw DTypeError(fmt::format("an Example holds float32, int64 and string, not {}", dtype));
  }
  if (auto* fixed = std::get_if<FixedLenFeature>(&feature)) {
    if (!fixed->shape.is_known())
      throw ShapeError("its shape must be known. Use a FixedLenSequenceFeature");
    settle_default(fixed->default_value, dtype, fixed->shape.size());
    return {{extended(batch, fixed->shape.sizes()), dtype}};
  }
  if (auto* sequence = std::get_if<FixedLenSequenceFeature>(&feature)) {
    if (sequence->shape.size() < 1) throw ShapeError("its shape must be known, and not empty");
    settle_default(sequence->padding_value, dtype, 1);
    return {{extended(extended(batch, {kUnknown}), sequence->shape.sizes()), dtype}};
  }
  const std::int64_t rank = batch.rank() + 1;
  return {{{kUnknown, rank}, int64}, {{kUnknown}, dtype}, {{rank}, int64}};
}

template <class Work>
auto naming_feature(const std::string& name, const Work& work) {
  try {
    return work();
  } catch (const ValueError& error) {
    const std::string_view cause = error.what();
    fail<ValueError>(kParseExample, "the feature \"{}\": {}{}", name, cause,
                     cause.ends_with('.') ? "" : ".");
  }
}

Array scattered_values(const Arrays& arguments) {
  const auto sizes = arguments[2].values<std::int64_t>();
  if (arguments[0].shape() != Shape{arguments[1].size(), arguments[2].size()}) {
    throw ShapeError(fmt::format("the indices {} do not fit {} values of rank {}.",
                                 arguments[0].shape(), arguments[1].size(), sizes.size()));
  }
  Array dense({Ints(sizes.begin(), sizes.end()), arguments[1].dtype()});
  dispatch(dense.dtype(), [&]<class T>() {
    const std::span<T> elements = dense.mutable_values<T>();
    std::fill(elements.begin(), elements.end(),
              arguments.size() > 3 ? arguments[3].values<T>()[0] : T());
    const std::int64_t* index = arguments[0].values<std::int64_t>().data();
    for (const T& value : arguments[1].values<T>()) {
      std::int64_t offset = 0;
      for (const std::int64_t size : sizes) {
        if (*index < 0 || *index >= size) {
          throw IndexError(
              fmt::format("the index {} lies outside the shape {}.", *index, dense.shape()));
        }
        offset = offset * size + *index++;
      }
      elements[offset] = value;
    }
  });
  return dense;
}

}  // namespace

Nest parse_example(const Tensor& serialized, const std::map<std::string, FeatureSpec>& features) {
  require_strings(kParseExample, "serialized", serialized);
  if (serialized.rank() > 1) {
    fail<ShapeError>(kParseExample, "`serialized` must be a scalar or a vector, but is {}.",
                     serialized.spec());
  }
  if (features.empty()) fail<ValueError>(kParseExample, "`features` is empty.");
  std::map<std::string, FeatureSpec> settled = features;
  graph::Specs specs;
  for (auto& entry : settled) {
    const graph::Specs more = naming_feature(
        entry.first, [&] { return settle_feature(entry.second, serialized.shape()); });
    specs.insert(specs.end(), more.begin(), more.end());
  }

  const Tensors parsed =
      host_op(kParseExample, specs, {serialized}, [settled](const Arrays& arguments) {
        const auto records = arguments[0].values<std::string>();
        std::vector<Example> examples(records.size());
        std::transform(records.begin(), records.end(), examples.begin(), decode_example);
        Arrays results;
        for (const auto& entry : settled) {
          const Arrays more = naming_feature(entry.first, [&] {
            return parse_feature(examples, entry.first, arguments[0].shape(), entry.second);
          });
          results.insert(results.end(), more.begin(), more.end());
        }
        return results;
      });

  std::vector<std::pair<std::string, Nest>> entries;
  auto next = parsed.begin();
  for (const auto& [name, feature] : features) {
    const bool is_sparse = std::holds_alternative<VarLenFeature>(feature);
    entries.emplace_back(name, is_sparse ? Nest(Tensors(next, next + 3)) : Nest(*next));
    next += is_sparse ? 3 : 1;
  }
  return Nest::dict(std::move(entries));
}

Tensor sparse_to_dense(const Tensor& indices, const Tensor& values, const Tensor& dense_shape,
                       const Tensor& default_value) {
  constexpr std::string_view kOp = "sparse_to_dense";
  if (indices.rank() != 2 || values.rank() != 1 || dense_shape.rank() != 1 ||
      !dense_shape.shape().is_known()) {
    fail<ShapeError>(
        kOp,
        "the indices {}, the values {} and the shape {} are not those of a sparse tensor. "
        "Sparse tensors cannot be batched: make them dense first, or parse after batching.",
        indices.shape(), values.shape(), dense_shape.shape());
  }
  Tensors arguments = {indices.adapted_to(int64), values, dense_shape.adapted_to(int64)};
  if (default_value.defined()) {
    arguments.push_back(default_value.adapted_to(values.dtype()));
    if (arguments.back().spec() != TensorSpec{{}, values.dtype()}) {
      fail<ValueError>(kOp, "`default_value` must be one {}, but is {}.", values.dtype(),
                       default_value.spec());
    }
  }
  const TensorSpec spec{Ints(dense_shape.shape()[0], kUnknown), values.dtype()};
  return host_op(kOp, {spec}, arguments,
                 [](const Arrays& in) { return Arrays{scattered_values(in)}; })[0];
}

}  // namespace tideflow::io
