#include "tideflow/runtime/module.h"

#include "support/expect.h"

namespace tideflow::testing {
namespace {

using ::testing::ElementsAre;
using Strings = std::vector<std::string>;

Variable named(const std::string& name, float value = 0, bool trainable = true) {
  return Variable(Tensor(value), {.name = name, .trainable = trainable});
}

Strings keys_of(const Module& module) {
  Strings keys;
  for (const auto& [key, variable] : module.named_variables()) keys.push_back(key);
  return keys;
}

Strings names_of(const Variables& variables) {
  Strings names;
  for (const Variable& variable : variables) names.push_back(variable.name());
  return names;
}

struct Leaf : Module {
  Variable count = add("count", named("count", 0, false));
  Variable weight = add("weight", named("weight", 1));
};

struct Tree : Module {
  Leaf& right = add("right", Leaf());
  Leaf& left = add("left", Leaf());
  Variable scale = add("scale", named("scale", 2));
};

TEST(Module, ListsOwnTrainableVariablesFirstAndThenItsChildren) {
  const Tree tree;
  EXPECT_THAT(names_of(tree.variables()),
              ElementsAre("scale", "weight", "count", "weight", "count"));
  EXPECT_TRUE(tree.variables()[1].is(tree.right.weight));
  EXPECT_THAT(names_of(tree.trainable_variables()), ElementsAre("scale", "weight", "weight"));
  EXPECT_THAT(names_of(tree.non_trainable_variables()), ElementsAre("count", "count"));
  EXPECT_EQ(tree.left.name(), "left");
}

TEST(Module, KeepsItsMembersWhenItMovesIntoAnother) {
  Module root;
  const Tree& tree = root.add("tree", Tree());
  EXPECT_THAT(keys_of(root), ElementsAre("tree/left/count", "tree/left/weight", "tree/right/count",
                                         "tree/right/weight", "tree/scale"));
  EXPECT_TRUE(root.named_variables().at("tree/left/weight").is(tree.left.weight));
}

TEST(Module, GivesASharedChildOnePathInAnyOrderOfAdding) {
  for (const Strings& order : {Strings{"b", "c"}, Strings{"c", "b"}}) {
    Leaf shared;
    Module root;
    root.add("a", Module()).add("deeper", shared);
    for (const std::string& name : order) root.add(name, shared);
    EXPECT_THAT(keys_of(root), ElementsAre("b/count", "b/weight"));
    EXPECT_EQ(root.variables().size(), 2);
  }
}

TEST(Module, WalksACycleOnce) {
  Leaf parent;
  Leaf& child = parent.add("child", Leaf());
  child.add("parent", parent);
  EXPECT_THAT(keys_of(parent), ElementsAre("child/count", "child/weight", "count", "weight"));
  EXPECT_EQ(parent.submodules().size(), 1);
  EXPECT_EQ(child.variables().size(), 4);

  std::vector<Module*> held;
  child.visit_refs([&](Module& module) { held.push_back(&module); });
  EXPECT_THAT(held, ElementsAre(&parent));
  child.clear_refs();
  EXPECT_TRUE(child.submodules().empty());
}

TEST(Module, WalksWhatASubclassLists) {
  struct Dynamic : Module {
    Variable extra = named("extra");
    std::vector<Member> members() const override {
      std::vector<Member> all = Module::members();
      all.emplace_back("items/0", extra);
      return all;
    }
  };
  Module root;
  const Dynamic& dynamic = root.add("dynamic", Dynamic());
  EXPECT_THAT(keys_of(root), ElementsAre("dynamic/items/0"));
  root.set_trainable(false);
  EXPECT_FALSE(dynamic.extra.trainable());
}

TEST(Module, ThawsOnlyWhatItFroze) {
  Tree tree;
  const Strings order = names_of(tree.variables());
  tree.set_trainable(false);
  const Variable late = tree.add("late", named("late"));
  EXPECT_TRUE(tree.trainable_variables().empty());
  tree.remove("late");
  EXPECT_EQ(names_of(tree.variables()), order);

  tree.left.set_trainable(true);
  EXPECT_THAT(names_of(tree.trainable_variables()), ElementsAre("weight"));
  tree.set_trainable(true);
  EXPECT_TRUE(late.trainable());
  EXPECT_FALSE(tree.left.count.trainable());
}

TEST(Module, RejectsBadMembers) {
  Tree tree;
  EXPECT_TRUE(throws<ValueError>([&] { tree.add("left", named("x")); }, {"already", "left"}));
  EXPECT_TRUE(throws<ValueError>([&] { tree.add("", named("x")); }, {"needs a name"}));
  EXPECT_TRUE(throws<ValueError>([&] { tree.add("x", Variable()); }, {"undefined"}));
  EXPECT_TRUE(throws<ValueError>([&] { tree.remove("absent"); }, {"absent"}));
  tree.add("left/weight", named("clash"));
  EXPECT_TRUE(throws<ValueError>([&] { tree.named_variables(); }, {"left/weight"}));
}

TEST(Module, StateIsASnapshot) {
  Tree tree;
  const StateDict before = tree.state();
  tree.scale.assign(7.0F);
  tree.set_state(before);
  EXPECT_TRUE(has_values(tree.scale, {2}));
}

TEST(Module, LoadsAPartOnlyWhenAsked) {
  Leaf leaf;
  const StateDict state{{"weight", Tensor(5.0F).array()}, {"other", Tensor(6.0F).array()}};
  EXPECT_TRUE(throws<ValueError>([&] { leaf.set_state(state, {.allow_unused = true}); },
                                 {"missing", "count"}));
  EXPECT_TRUE(throws<ValueError>([&] { leaf.set_state(state, {.allow_missing = true}); },
                                 {"unused", "other"}));
  EXPECT_TRUE(has_values(leaf.weight, {1}));
  leaf.set_state(state, {.allow_missing = true, .allow_unused = true});
  EXPECT_TRUE(has_values(leaf.weight, {5}));
}

}  // namespace
}  // namespace tideflow::testing
