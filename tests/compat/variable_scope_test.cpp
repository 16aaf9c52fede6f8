#include "compat/graphs.h"

namespace tideflow::testing {
namespace {

using VariableScopes = InGraph;
using ::testing::ElementsAre;

std::vector<std::string> names_of_globals() {
  std::vector<std::string> names;
  for (const Variable& variable : v1::global_variables()) names.push_back(variable.name());
  return names;
}

TEST_F(VariableScopes, SayWhereAVariableWasFirstMadeAndWhatToPass) {
  const v1::InVariableScope scope("model");
  const std::string place = "variable_scope_test.cpp:" + std::to_string(__LINE__ + 1);
  const Variable w = v1::get_variable("w", {.shape = Shape{2}});
  EXPECT_TRUE(throws<ValueError>([] { v1::get_variable("w"); },
                                 {"model/w", place, "reuse=True", "AUTO_REUSE"}));

  v1::get_variable_scope()->reuse = v1::Reuse::yes;
  EXPECT_TRUE(v1::get_variable("w").is(w));
  EXPECT_TRUE(throws<ValueError>([] { v1::get_variable("w", {.shape = Shape{3}}); }, {place}));
  EXPECT_TRUE(throws<ValueError>([] { v1::get_variable("b"); }, {"model/b", "AUTO_REUSE"}));
}

TEST_F(VariableScopes, NumberLayersAgainWhenTheyAreReused) {
  const Tensor x = v1::placeholder({{kUnknown, 2}, float32});
  const auto network = [&] {
    const v1::InVariableScope scope("net", {.reuse = v1::Reuse::inherit});
    return v1::layers::dense(v1::layers::dense(x, {.units = 3}), {.units = 1, .use_bias = false});
  };
  const Tensor first = network();
  const v1::InVariableScope again(*v1::get_variable_scope(), {.reuse = v1::Reuse::automatic});
  const Tensor second = network();
  EXPECT_THAT(names_of_globals(),
              ElementsAre("net/dense/kernel", "net/dense/bias", "net/dense_1/kernel"));
  const Tensors values =
      initialized_session().run(Tensors{first, second}, {{x, constant({1.0F, 2.0F}, {1, 2})}});
  EXPECT_TRUE(is_close(values[0], values[1]));
}

TEST_F(VariableScopes, MakeAVariableOnceInsideALoop) {
  const Tensor rows = v1::placeholder({{kUnknown}, float32});
  const Tensor total = foldl(
      [](const Nest& sum, const Nest& row) -> Nest {
        return sum.tensor() + row.tensor() * v1::get_variable("scale", {.initial_value = 2.0});
      },
      rows, Tensor(0.0));
  EXPECT_THAT(names_of_globals(), ElementsAre("scale"));
  EXPECT_TRUE(has_values(initialized_session().run(total, {{rows, constant({1.0F, 4.0F})}}), {10}));
}

TEST_F(VariableScopes, LetTheWeightsOfKerasLayersBeTrained) {
  Dense layer({.units = 1, .use_bias = false, .kernel_initializer = "ones"});
  const Tensor loss = reduce_sum(layer(v1::placeholder_with_default(ones({1, 2}), Shape{1, 2})));
  const v1::Operation step = v1::train::gradient_descent(0.25).minimize(loss);
  const v1::Session session = initialized_session();
  session.run(step);
  EXPECT_TRUE(has_values(session.run(loss), {1.5}));
}

}  // namespace
}  // namespace tideflow::testing
