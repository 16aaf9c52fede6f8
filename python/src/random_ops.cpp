#include <initializer_list>

#include "bindings.h"
#include "tideflow/ops/random.h"

namespace tideflow::python {
namespace {

using OptionalDims = std::optional<Dims>;

template <auto kOp>
Tensor draw_normal(const Dims& shape, const Tensor& mean, const Tensor& stddev, DType dtype,
                   OptionalInt seed) {
  return kOp(shape, {.mean = mean, .stddev = stddev, .dtype = dtype}, seed);
}

template <auto kOp>
Tensor keyed_normal(const Dims& shape, const Tensor& key, const Tensor& mean, const Tensor& stddev,
                    DType dtype) {
  return kOp(shape, key, {.mean = mean, .stddev = stddev, .dtype = dtype});
}

void bind_stateful(nb::module_& m) {
  def_op(
      m, "uniform",
      +[](const Dims& shape, const Tensor& minval, const OptionalTensor& maxval, DType dtype,
          OptionalInt seed) {
        return random::uniform(shape, {minval, maxval.value_or(Tensor()), dtype}, seed);
      },
      "Values in [minval, maxval). For floats `maxval` defaults to 1.", "shape"_a, "minval"_a = 0,
      "maxval"_a = nb::none(), "dtype"_a = float32, "seed"_a = nb::none());
  using Normal = Op<const Dims&, const Tensor&, const Tensor&, DType, OptionalInt>;
  for (const Normal& op : std::initializer_list<Normal>{
           {"normal", draw_normal<random::normal>, "Normally distributed values."},
           {"truncated_normal", draw_normal<random::truncated_normal>,
            "Normal values, drawn again until they lie within two `stddev` of the mean."},
       }) {
    def_op(m, op.name, op.function, op.doc, "shape"_a, "mean"_a = 0.0, "stddev"_a = 1.0,
           "dtype"_a = float32, "seed"_a = nb::none());
  }
  def_op(
      m, "categorical",
      +[](const Tensor& logits, const Dim& count, OptionalDType dtype, OptionalInt seed) {
        return random::categorical(logits, count, dtype.value_or(int64), seed);
      },
      "Maps logits [batch, classes] to class numbers [batch, num_samples].", "logits"_a,
      "num_samples"_a, "dtype"_a = nb::none(), "seed"_a = nb::none());
  def_op(m, "split", random::split_key,
         "`num` seeds for stateless draws, as the rows of a matrix, from one.", "seed"_a,
         "num"_a = 2);
  def_op(
      m, "shuffle", +[](const Tensor& x, OptionalInt seed) { return random::shuffle(x, seed); },
      "The rows in random order.", "value"_a, "seed"_a = nb::none());
  def_op(
      m, "dropout",
      +[](const Tensor& x, const Tensor& rate, const OptionalDims& noise_shape, OptionalInt seed) {
        return dropout(x, rate, {noise_shape}, seed);
      },
      "Zeroes each element with probability `rate`, and divides the others by 1 - rate.", "x"_a,
      "rate"_a, "noise_shape"_a = nb::none(), "seed"_a = nb::none());
}

void bind_stateless(nb::module_& m) {
  def_op(
      m, "stateless_uniform",
      +[](const Dims& shape, const Tensor& key, const Tensor& minval, const OptionalTensor& maxval,
          DType dtype) {
        return random::stateless_uniform(shape, key, {minval, maxval.value_or(Tensor()), dtype});
      },
      "`uniform`, as a pure function of a seed of two integers.", "shape"_a, "seed"_a,
      "minval"_a = 0, "maxval"_a = nb::none(), "dtype"_a = float32);
  using Normal = Op<const Dims&, const Tensor&, const Tensor&, const Tensor&, DType>;
  for (const Normal& op : std::initializer_list<Normal>{
           {"stateless_normal", keyed_normal<random::stateless_normal>, "`normal`, likewise."},
           {"stateless_truncated_normal", keyed_normal<random::stateless_truncated_normal>,
            "`truncated_normal`, likewise."},
       }) {
    def_op(m, op.name, op.function, op.doc, "shape"_a, "seed"_a, "mean"_a = 0.0, "stddev"_a = 1.0,
           "dtype"_a = float32);
  }
  def_op(m, "stateless_categorical", random::stateless_categorical, "`categorical`, likewise.",
         "logits"_a, "num_samples"_a, "seed"_a, "dtype"_a = int64);
  def_op(m, "stateless_shuffle", random::stateless_shuffle, "`shuffle`, likewise.", "tensor"_a,
         "seed"_a);
  def_op(
      m, "stateless_dropout",
      +[](const Tensor& x, const Tensor& rate, const Tensor& key, const OptionalDims& noise_shape) {
        return stateless_dropout(x, rate, key, {noise_shape});
      },
      "`dropout`, likewise.", "x"_a, "rate"_a, "seed"_a, nb::kw_only(),
      "noise_shape"_a = nb::none());
}

}  // namespace

void bind_random(nb::module_ m) {
  bind_stateful(m);
  bind_stateless(m);

  m.def(
      "set_seed",
      [](Like<OptionalInt> seed) {
        const OptionalInt value = *seed;
        without_gil([&] { random::set_seed(value); });
      },
      "seed"_a.none(), "Restarts this thread's random stream, in compiled functions too.");

  nb::class_<RandomStream>(m, "_Stream")
      .def(nb::init<std::int64_t>(), "seed"_a)
      .def_static("split", &RandomStream::split_from_current, kReleaseGil)
      .def_prop_ro("state", &RandomStream::state)
      .def("reset", &RandomStream::reset, "seed"_a, kReleaseGil)
      .def("next_key", &RandomStream::next_key, kReleaseGil)
      .def(
          "next_key_for_rows",
          [](const RandomStream& self) { return RandomSource(self).next_key_for_rows(); },
          kReleaseGil)
      .def("scope", [](const RandomStream& self) { return Scope::of<RandomScope>(self); });
}

}  // namespace tideflow::python
