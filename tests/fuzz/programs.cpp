#include "fuzz/programs.h"

#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

Tensor as_images(const Tensor& x) { return reshape(x, {-1, 2, 2, 1}); }
Tensor as_matrices(const Tensor& x) { return reshape(x, {-1, 2, 2}) + eye(2); }
Tensor first_labels(const Tensor& x) { return argmax(x, 1); }

Tensor counted_loop(const Tensor& x) {
  return scan([](const Nest& total, const Nest& row) { return total.tensor() * row.tensor(); }, x)
      .tensor();
}

Tensor growing_loop(const Tensor& x) {
  const auto [steps, rows] = while_loop(
      [](const Tensor& i, const Tensor& /*rows*/) { return i * i < 3; },
      [&](const Tensor& i, const Tensor& rows) { return std::tuple(i + 1, concat({rows, x}, 0)); },
      std::tuple(0, x), {.shape_invariants = {std::nullopt, Shape{kUnknown, 4}}});
  return rows;
}

Tensor with_own_gradient(const Tensor& x) {
  return custom_gradient({x}, [](const Tensors& in) {
    return CustomGradient{{exp(in[0])},
                          [](const Tensors& up, const Variables&) { return Tensors{up[0] * 2}; }};
  })[0];
}

Ref<Model> stack_of(const Shape& input, const std::vector<Ref<Layer>>& layers) {
  const Ref<Sequential> model = make_ref<Sequential>();
  model->add(InputLayer(input));
  for (const Ref<Layer>& layer : layers) model->add(layer);
  model->add(Dense({.units = 2}));
  return model;
}

Ref<Model> model_with_branches() {
  const Tensor steps = Input({3, 2});
  const Ref<Dense> shared = Dense({.units = 2, .activation = "tanh"});
  const Ref<MultiHeadAttention> attention = MultiHeadAttention({.num_heads = 1, .key_dim = 2});
  const Tensor mixed = ((*attention)(steps, steps) >> shared >> shared) * 2 + steps;
  return make_ref<Model>(steps, mixed >> LayerNormalization() >> GlobalAveragePooling1D());
}

}  // namespace

std::vector<std::function<Tensor(const Tensor&)>> small_programs() {
  using namespace linalg;
  using X = const Tensor&;
  return {
      [](X x) { return matmul(x, relu(x), {.transpose_b = true}); },
      [](X x) { return conv2d(as_images(x), reshape(x[0], {2, 1, 1, 2}), {{2}, Padding::same}); },
      [](X x) { return depthwise_conv2d(as_images(x), reshape(x[0], {1, 2, 1, 2})); },
      [](X x) { return max_pool2d(as_images(x)) + avg_pool2d(as_images(x)); },
      [](X x) {
        return image::resize(as_images(x), {3, 1}, {.method = image::ResizeMethod::nearest});
      },
      [](X x) { return transpose(tile(x, {2, 1})); },
      [](X x) { return pad(reverse(x, {1}), {{1, 0}, {0, 2}}); },
      [](X x) { return concat({split(x, 2, 1)[1], slice(x, {0, 1}, {1, 2})}, 0); },
      [](X x) { return gather(x, first_labels(x), {.batch_dims = 1}); },
      [](X x) { return tensor_scatter_nd_add(x, constant({0}, {1, 1}), slice(x, {0, 0}, {1, 4})); },
      [](X x) { return boolean_mask(x, x > 0); },
      [](X x) { return unique(x[0]).values; },
      [](X x) { return unsorted_segment_mean(x, first_labels(x), 4); },
      [](X x) { return segment_max(x, first_labels(x)); },
      [](X x) { return repeat(x, constant({1, 0, 2, 1}), 1); },
      [](X x) { return reduce_max(x, 1) * reduce_prod(x, 1) + reduce_mean(x) + norm(x); },
      [](X x) { return cumsum(x, 1) + cumprod(x, 0, {.exclusive = true}); },
      [](X x) { return softmax(x) + log_softmax(x, 0); },
      [](X x) { return sparse_cross_entropy(first_labels(x), x); },
      [](X x) { return top_k(x, 2).values * cast(searchsorted(x, x), float32)[0][0]; },
      [](X x) { return x[0][0] * cast(in_top_k(first_labels(x), x, 2), float32); },
      [](X x) { return cholesky(as_matrices(x)) + solve(as_matrices(x), as_matrices(x)); },
      [](X x) { return x[0][0] * stop_gradient(svd(as_matrices(x)).u + qr(as_matrices(x)).q); },
      [](X x) { return dropout(x, 0.5) + random::normal(dims(x)) + random::uniform(dims(x)); },
      [](X x) { return x * cast(random::categorical(x, 4), float32); },
      [](X x) {
        const Tensor drawn =
            random::log_uniform_candidate_sampler(expand_dims(first_labels(x), 1),
                                                  {.num_sampled = 4, .range_max = 9})
                .sampled_candidates;
        return x * cast(drawn, float32);
      },
      [](X x) { return check_numerics(where(x > 1, x, range(Tensor(4.0F))), "x"); },
      [](X x) { return x * strings::to_number(strings::lower(strings::as_string(x, 2))); },
      [](X x) { return cond(x[0][0] > 0, [&] { return tanh(x); }, [&] { return -x; }); },
      [](X x) { return TensorArray(float32, {.size = 2}).write(1, x).stack(); },
      recompute_grad([](X x) { return sigmoid(x); }),
      counted_loop,
      growing_loop,
      with_own_gradient,
  };
}

std::vector<Ref<Model>> small_models() {
  return {
      stack_of({2}, {}),
      stack_of({2}, {BatchNormalization(), Dropout({.rate = 0.5})}),
      stack_of({3}, {Embedding({.input_dim = 3, .output_dim = 2, .mask_zero = true}),
                     Bidirectional(GRU({.units = 1}))}),
      stack_of({2, 2}, {TimeDistributed({.layer = Dense({.units = 1})}), LSTM({.units = 1})}),
      stack_of({4, 4, 1}, {Conv2D({.filters = 1, .kernel_size = 2}), MaxPooling2D(), Flatten()}),
      model_with_branches(),
  };
}

}  // namespace tideflow::testing
