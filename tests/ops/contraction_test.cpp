#include <map>
#include <string>
#include <vector>

#include "support/check_op.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

/// An equation in which every axis has a letter. Axes of size 1 broadcast.
struct SpelledOut {
  std::vector<const char*> inputs;
  std::string output;

  /// Visits every combination of the letters' values.
  NdArray operator()(const NdArrays& operands) const {
    std::map<char, std::int64_t> size_of_letter;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for (int axis = 0; axis < operands[i].shape.rank(); ++axis) {
        std::int64_t& size = size_of_letter.emplace(inputs[i][axis], 1).first->second;
        if (size == 1) size = operands[i].shape[axis];
      }
    }
    std::string letters;
    Ints sizes;
    for (const auto& [letter, size] : size_of_letter) {
      letters.push_back(letter);
      sizes.push_back(size);
    }
    const auto pick = [&](const Ints& values, const std::string& subscript) {
      Ints picked;
      for (const char letter : subscript) picked.push_back(values[letters.find(letter)]);
      return picked;
    };
    NdArray result{Shape(pick(sizes, output))};
    for (const Ints& index : indices_of(sizes)) {
      double product = 1;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        product *= operands[i].broadcast_at(pick(index, inputs[i]));
      }
      result.at(pick(index, output)) += product;
    }
    return result;
  }
};

void check_einsum(const std::string& equation, const SpelledOut& reference,
                  const std::vector<Shape>& shapes) {
  SCOPED_TRACE(equation);
  check_op({.op = [=](const Tensors& operands) { return einsum(equation, operands); },
            .reference = reference,
            .inputs = {std::vector<Input>(shapes.begin(), shapes.end())}});
}

TEST(Einsum, RearrangesOneOperand) {
  check_einsum("ijk->kij", {{"ijk"}, "kij"}, {{2, 3, 4}});
  check_einsum("ijk->j", {{"ijk"}, "j"}, {{2, 3, 4}});
  check_einsum("->", {{""}, ""}, {Shape{}});
}

TEST(Einsum, RepeatedLabelsAreDiagonals) {
  check_einsum("ii", {{"ii"}, ""}, {{3, 3}});
  check_einsum("ijii->ji", {{"ijii"}, "ji"}, {{2, 3, 2, 2}});
  check_einsum("ij->iji", {{"ij"}, "iji"}, {{3, 2}});
  check_einsum("iij,jk->kki", {{"iij", "jk"}, "kki"}, {{2, 2, 3}, {3, 2}});
}

TEST(Einsum, ContractsTwoOperands) {
  check_einsum("ij,jk->ik", {{"ij", "jk"}, "ik"}, {{2, 3}, {3, 4}});
  check_einsum("ji, kj -> ki", {{"ji", "kj"}, "ki"}, {{3, 2}, {4, 3}});
  check_einsum("bqhd,bkhd->bhqk", {{"bqhd", "bkhd"}, "bhqk"}, {{2, 3, 2, 2}, {2, 1, 2, 2}});
  check_einsum("abc,cbd->ad", {{"abc", "cbd"}, "ad"}, {{2, 3, 2}, {2, 3, 4}});
  check_einsum("ij,ij->i", {{"ij", "ij"}, "i"}, {{2, 3}, {2, 3}});
  check_einsum("ij,j->i", {{"ij", "j"}, "i"}, {{2, 3}, {3}});
  check_einsum("i,j->ji", {{"i", "j"}, "ji"}, {{2}, {3}});
  check_einsum("ij,kl->ik", {{"ij", "kl"}, "ik"}, {{2, 3}, {3, 2}});
  check_einsum(",i->i", {{"", "i"}, "i"}, {{}, {3}});
  check_einsum("ij,jk->ik", {{"ij", "jk"}, "ik"}, {{2, 0}, {0, 3}});
}

TEST(Einsum, ContractsManyOperands) {
  check_einsum("ij,jk,kl,l->i", {{"ij", "jk", "kl", "l"}, "i"}, {{2, 3}, {3, 2}, {2, 3}, {3}});
  check_einsum("bi,bj,ijk->bk", {{"bi", "bj", "ijk"}, "bk"}, {{2, 3}, {2, 2}, {3, 2, 2}});
  check_einsum("i,i,i->", {{"i", "i", "i"}, ""}, {{3}, {3}, {3}});
}

TEST(Einsum, AvoidsAHugeIntermediate) {
  // From left to right, the first step would have 10^12 elements.
  const Tensor x = ones({1'000'000}, float64);
  EXPECT_TRUE(has_values(einsum("i,j,i,j->", {x, x, x, x}), {1e12}));
}

TEST(Einsum, TheEllipsisBroadcasts) {
  check_einsum("...ij,...jk->...ik", {{"abij", "bjk"}, "abik"}, {{2, 1, 2, 3}, {3, 3, 2}});
  check_einsum("i...j,j->...i", {{"iabj", "j"}, "abi"}, {{2, 3, 2, 2}, {2}});
  check_einsum("...,...->...", {{"ab", "b"}, "ab"}, {{2, 1}, {3}});
  check_einsum("...i,i->", {{"i", "i"}, ""}, {{3}, {3}});
}

TEST(Einsum, TheImplicitOutputIsInAsciiOrder) {
  check_einsum("ba,aC", {{"ba", "aC"}, "Cb"}, {{2, 3}, {3, 4}});
  check_einsum("j...i", {{"jai"}, "aij"}, {{2, 3, 4}});
}

TEST(Einsum, TakesIntegers) {
  const Tensor x = constant({1, 2, 3, 4}, {2, 2});
  EXPECT_TRUE(is_close(einsum("ii,ij->j", {x, x}), constant({13, 18})));
}

TEST(Einsum, RejectsBadEquations) {
  const Tensor x = zeros({2, 3});
  const auto call = [&](const char* equation) { return [=] { einsum(equation, {x}); }; };
  EXPECT_TRUE(throws<ValueError>(call("ij,jk"), {"einsum", "2 operands", "got 1"}));
  EXPECT_TRUE(throws<ValueError>(call("i1"), {"cannot read", "\"1\""}));
  EXPECT_TRUE(throws<ValueError>(call("...i..."), {"at most one"}));
  EXPECT_TRUE(throws<ValueError>(call("ij->i->j"), {"cannot read"}));
  EXPECT_TRUE(throws<ValueError>(call("ij->k"), {"'k'", "no operand"}));
  EXPECT_TRUE(throws<ValueError>(call("...j->j"), {"output", "Add \"...\""}));
  EXPECT_TRUE(throws<ValueError>([] { einsum("", {}); }, {"got 0"}));
  EXPECT_TRUE(throws<ShapeError>(call("ijk"), {"rank 3", "[2, 3]"}));
  EXPECT_TRUE(throws<ShapeError>(call("i"), {"rank 1", "[2, 3]"}));
}

TEST(Einsum, RejectsOperandsThatDoNotFit) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(throws<ShapeError>([&] { einsum("ii", {x}); }, {"'i'", "size 2", "but 3"}));
  EXPECT_TRUE(throws<ShapeError>([&] { einsum("ij,j", {x, zeros({1})}); }, {"'j'", "operand 1"}));
  EXPECT_TRUE(throws<ShapeError>([&] { einsum("...,...", {x, zeros({2})}); }, {"'...'"}));
  EXPECT_TRUE(throws<DTypeError>([&] { einsum("ij,j", {x, zeros({3}, int32)}); }, {"int32"}));
}

TEST(Einsum, ChecksUnknownSizesWhenItRuns) {
  const TensorSpec any{{kUnknown, kUnknown}};
  const auto dot =
      function([](const Tensor& a, const Tensor& b) { return einsum("ij,ij", {a, b}); },
               {.input_signature = std::vector{any, any}});
  EXPECT_TRUE(has_values(dot(ones({2, 3}), ones({2, 3})), {6}));
  EXPECT_TRUE(throws<ShapeError>([&] { dot(ones({2, 3}), ones({3, 2})); }, {"[3, 2]"}));
}

TEST(Tensordot, PairsTheGivenAxes) {
  check_op({.op = [](const Tensor& a, const Tensor& b) { return tensordot(a, b, {-1, 0}, {0, 2}); },
            .reference = SpelledOut{{"ijk", "kli"}, "jl"},
            .inputs = {{{2, 3, 4}, {4, 2, 2}}}});
}

TEST(Tensordot, PairsACountOfAxes) {
  const auto check = [](std::int64_t count, const SpelledOut& reference) {
    check_op({.op = [=](const Tensor& a, const Tensor& b) { return tensordot(a, b, count); },
              .reference = reference,
              .inputs = {{{3, 2, 2}, {2, 2}}}});
  };
  check(0, {{"ijk", "lm"}, "ijklm"});
  check(1, {{"ijk", "kl"}, "ijl"});
  check(2, {{"ijk", "jk"}, "i"});
}

TEST(Tensordot, RejectsAxesThatDoNotPair) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(throws<ShapeError>([&] { tensordot(x, x, 1); }, {"tensordot", "differ in size"}));
  EXPECT_TRUE(throws<ShapeError>([&] { tensordot(x, x, 3); }, {"3 axes"}));
  EXPECT_TRUE(throws<ShapeError>([&] { tensordot(x, x, -1); }, {"-1 axes"}));
  EXPECT_TRUE(throws<ShapeError>([&] { tensordot(x, x, {0}, {0, 1}); }, {"as many"}));
  EXPECT_TRUE(throws<ShapeError>([&] { tensordot(x, x, {0, -2}, {0, 1}); }, {"repeat"}));
  EXPECT_TRUE(throws<ShapeError>([&] { tensordot(x, x, {2}, {0}); }, {"axis 2"}));
}

}  // namespace
}  // namespace tideflow::testing
