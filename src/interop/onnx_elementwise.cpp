#include <array>
#include <numbers>

#include "interop/onnx_rules.h"

namespace tideflow::onnx {
namespace {

using NamePair = std::pair<std::string_view, std::string_view>;

constexpr auto kAlike = std::to_array<NamePair>({
    {"abs", "Abs"},         {"acos", "Acos"},
    {"acosh", "Acosh"},     {"add", "Add"},
    {"asin", "Asin"},       {"asinh", "Asinh"},
    {"atan", "Atan"},       {"atanh", "Atanh"},
    {"ceil", "Ceil"},       {"cos", "Cos"},
    {"cosh", "Cosh"},       {"divide", "Div"},
    {"erf", "Erf"},         {"exp", "Exp"},
    {"floor", "Floor"},     {"log", "Log"},
    {"logical_and", "And"}, {"logical_not", "Not"},
    {"logical_or", "Or"},   {"logical_xor", "Xor"},
    {"maximum", "Max"},     {"minimum", "Min"},
    {"multiply", "Mul"},    {"negative", "Neg"},
    {"pow", "Pow"},         {"reciprocal", "Reciprocal"},
    {"round", "Round"},     {"sigmoid", "Sigmoid"},
    {"sign", "Sign"},       {"sin", "Sin"},
    {"sinh", "Sinh"},       {"softplus", "Softplus"},
    {"sqrt", "Sqrt"},       {"subtract", "Sub"},
    {"tan", "Tan"},         {"tanh", "Tanh"},
});

constexpr auto kPredicates = std::to_array<NamePair>({
    {"equal", "Equal"},
    {"greater", "Greater"},
    {"greater_equal", "GreaterOrEqual"},
    {"is_inf", "IsInf"},
    {"is_nan", "IsNaN"},
    {"less", "Less"},
    {"less_equal", "LessOrEqual"},
});

Term is_zero(const Term& x) { return compare("Equal", x, 0); }
Term is_negative(const Term& x) { return compare("Less", x, 0); }

Term floormod_rule(const Use& use) {
  if (!is_floating(use[0].dtype)) return op("Mod", use.operands);
  // For floats ONNX has only the remainder with the sign of x.
  const Term rest = op("Mod", use.operands, {{"fmod", 1}});
  return choose(is_negative(rest * op("Sign", {use[1]})), rest + use[1], rest);
}

/// The rounding of 1 + x cancels in the quotient.
Term log1p_rule(const Use& use) {
  const Term& x = use[0];
  const Term logarithm = op("Log", {1 + x});
  const Term rounded = (1 + x) - 1;
  return choose(compare("Equal", rounded, x), logarithm,
                choose(is_zero(rounded), x, logarithm * (x / rounded)));
}

Term atan2_rule(const Use& use) {
  const Term& y = use[0];
  const Term& x = use[1];
  // The reciprocal tells -0 from 0.
  const auto has_sign = [](const Term& z) {
    return op("Or", {is_negative(z), is_negative(1 / z)});
  };
  const Term angle = op("Atan", {choose(is_zero(y), y, y / x)});
  const Term turned = choose(has_sign(y), angle - std::numbers::pi, angle + std::numbers::pi);
  return choose(has_sign(x), turned, angle);
}

}  // namespace

Term floor_divide(const Term& x, const Term& y) { return (x - op("Mod", {x, y})) / y; }

Rules elementwise_rules() {
  Rules rules = {
      {"atan2", atan2_rule},
      {"cast", [](const Use& x) { return x[0]; }},
      {"divide_no_nan", [](const Use& x) { return choose(is_zero(x[1]), 0, x[0] / x[1]); }},
      {"erfc", [](const Use& x) { return 1 - op("Erf", {x[0]}); }},
      {"expm1", [](const Use& x) { return op("Tanh", {x[0] / 2}) * (op("Exp", {x[0]}) + 1); }},
      {"floordiv",
       [](const Use& x) {
         return is_floating(x[0].dtype) ? op("Floor", {x[0] / x[1]}) : floor_divide(x[0], x[1]);
       }},
      {"floormod", floormod_rule},
      {"is_finite",
       [](const Use& x) {
         return op("Not", {op("Or", {op("IsInf", {x[0]}, {}, boolean), op("IsNaN", {x[0]})})});
       }},
      {"log1p", log1p_rule},
      {"multiply_no_nan", [](const Use& x) { return choose(is_zero(x[1]), 0, x[0] * x[1]); }},
      {"not_equal", [](const Use& x) { return op("Not", {compare("Equal", x[0], x[1])}); }},
      {"relu",
       [](const Use& x) { return is_floating(x[0].dtype) ? op("Relu", {x[0]}) : larger(x[0], 0); }},
      {"rsqrt", [](const Use& x) { return op("Reciprocal", {op("Sqrt", {x[0]})}); }},
      {"square", [](const Use& x) { return x[0] * x[0]; }},
      {"where", [](const Use& x) { return choose(x[0], x[1], x[2]); }},
      {"xdivy", [](const Use& x) { return choose(is_zero(x[0]), 0, x[0] / x[1]); }},
      // These take (upstream, y).
      {"relu_gradient", [](const Use& x) { return choose(compare("Greater", x[1], 0), x[0], 0); }},
      {"sigmoid_gradient", [](const Use& x) { return x[0] * x[1] * (1 - x[1]); }},
      {"tanh_gradient", [](const Use& x) { return x[0] * (1 - x[1] * x[1]); }},
  };
  for (const NamePair& names : kAlike)
    rules.emplace(names.first, [names](const Use& x) { return op(names.second, x.operands); });
  for (const NamePair& names : kPredicates) {
    rules.emplace(names.first,
                  [names](const Use& x) { return op(names.second, x.operands, {}, boolean); });
  }
  return rules;
}

}  // namespace tideflow::onnx
