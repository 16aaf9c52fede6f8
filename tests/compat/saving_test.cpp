#include "compat/graphs.h"

namespace tideflow::testing {
namespace {

using GraphSaving = InGraph;
using ::testing::ElementsAre;

TEST_F(GraphSaving, KeepsTheNewestAndRestoresAllOrNothing) {
  const TemporaryFolder folder;
  const Variable a = v1::variable(1.0, {.name = "a"});
  const v1::train::Saver saver(Variables{a}, {.max_to_keep = 1});
  const v1::Session session = initialized_session();
  saver.save(session, folder / "model", {.global_step = 1});
  session.run(v1::assign(a, 5.0));
  const auto prefix = saver.save(session, folder / "model", {.global_step = 2});
  EXPECT_THAT(folder.names(),
              ElementsAre("checkpoints.txt", "model-2.meta", "model-2.safetensors"));
  EXPECT_EQ(v1::train::latest_checkpoint(folder.path()), prefix);

  const Variable b = v1::variable(zeros({2}), {.name = "b"});
  const v1::Session other = initialized_session();
  EXPECT_TRUE(throws<NotFoundError>([&] { v1::train::Saver().restore(other, prefix); }, {"\"b\""}));
  const std::map<std::string, Variable> misfit = {{"a", b}};
  EXPECT_TRUE(throws<ValueError>([&] { v1::train::Saver(misfit).restore(other, prefix); },
                                 {"\"a\"", "float32[2]"}));
  EXPECT_TRUE(has_values(other.run(a), {1}));
  saver.restore(other, prefix);
  EXPECT_TRUE(has_values(other.run(a), {5}));
}

TEST_F(GraphSaving, ImportsAGraphWithItsOwnVariablesAndDependencies) {
  const Tensor x = v1::placeholder({{}, float32}, "x");
  const Variable w = v1::variable(3.0, {.name = "w"});
  v1::train::gradient_descent(0.5).minimize(v1::named(w * x, "y"), {.name = "step"});
  v1::global_variables_initializer();
  v1::summary::scalar("logged", x);
  const std::string bytes = v1::GraphDef(graph).serialize();

  const CapturedWarnings warnings;
  const Tensors imported = v1::import_graph_def(
      v1::GraphDef::parse(bytes),
      {.input_map = {{"x:0", x * 2}}, .return_elements = {"init", "step", "y:0"}});
  EXPECT_THAT(warnings.messages(), ElementsAre(::testing::HasSubstr("summary")));
  const v1::Session session = initialized_session();
  session.run(imported[0]);
  session.run(imported[1], {{x, 1.0}});
  EXPECT_TRUE(has_values(session.run(imported[2], {{x, 2.0}}), {8}));
  EXPECT_TRUE(has_values(session.run(graph.find("import/w:0")), {2}));
  EXPECT_TRUE(has_values(session.run(w), {3}));
}

TEST_F(GraphSaving, RefusesBytesThatAreCutChangedOrForeign) {
  v1::named(v1::placeholder({{2}, float32}, "x") * constant({1.0F, 2.0F}), "y");
  const std::string bytes = v1::GraphDef(graph).serialize();
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] ^= 1;
    ASSERT_TRUE(throws<DataLossError>([&] { v1::GraphDef::parse(changed); }, {"graph"})) << at;
    ASSERT_TRUE(
        throws<DataLossError>([&] { v1::GraphDef::parse(bytes.substr(0, at)); }, {"graph"}));
  }
  EXPECT_TRUE(throws<DataLossError>([] { v1::GraphDef::parse("\n\x05\n\x01x"); }, {"TensorFlow"}));
}

}  // namespace
}  // namespace tideflow::testing
