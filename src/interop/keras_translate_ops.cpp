// Writes the ops between a functional model's layers as those of `keras.ops`. Keras has no ops for
// sizes, so an op can have only such computed sizes as it would find by itself.
#include <map>
#include <numeric>
#include <optional>

#include "interop/keras_config.h"
#include "nn/op_config.h"

namespace tideflow::keras {
namespace {

struct KerasCall {
  std::string class_name;
  Json options = Json::object();
  /// By default the op's operands.
  Json arguments{};
};

/// The ops that have no attributes, and their classes.
const std::map<std::string, std::string>& plain_op_classes() {
  static const std::map<std::string, std::string> classes = {{"abs", "Absolute"},
                                                             {"add", "Add"},
                                                             {"atan", "Arctan"},
                                                             {"atan2", "Arctan2"},
                                                             {"ceil", "Ceil"},
                                                             {"cos", "Cos"},
                                                             {"divide", "Divide"},
                                                             {"divide_no_nan", "DivideNoNan"},
                                                             {"equal", "Equal"},
                                                             {"erf", "Erf"},
                                                             {"exp", "Exp"},
                                                             {"expm1", "Expm1"},
                                                             {"floor", "Floor"},
                                                             {"floordiv", "FloorDivide"},
                                                             {"floormod", "Mod"},
                                                             {"greater", "Greater"},
                                                             {"greater_equal", "GreaterEqual"},
                                                             {"identity", "Copy"},
                                                             {"is_finite", "Isfinite"},
                                                             {"is_inf", "Isinf"},
                                                             {"is_nan", "Isnan"},
                                                             {"less", "Less"},
                                                             {"less_equal", "LessEqual"},
                                                             {"log", "Log"},
                                                             {"log1p", "Log1p"},
                                                             {"log_softmax", "LogSoftmax"},
                                                             {"logical_and", "LogicalAnd"},
                                                             {"logical_not", "LogicalNot"},
                                                             {"logical_or", "LogicalOr"},
                                                             {"logical_xor", "LogicalXor"},
                                                             {"maximum", "Maximum"},
                                                             {"minimum", "Minimum"},
                                                             {"multiply", "Multiply"},
                                                             {"negative", "Negative"},
                                                             {"not_equal", "NotEqual"},
                                                             {"pow", "Power"},
                                                             {"reciprocal", "Reciprocal"},
                                                             {"relu", "Relu"},
                                                             {"round", "Round"},
                                                             {"rsqrt", "Rsqrt"},
                                                             {"sigmoid", "Sigmoid"},
                                                             {"sign", "Sign"},
                                                             {"sin", "Sin"},
                                                             {"softmax", "Softmax"},
                                                             {"softplus", "Softplus"},
                                                             {"sqrt", "Sqrt"},
                                                             {"square", "Square"},
                                                             {"subtract", "Subtract"},
                                                             {"tan", "Tan"},
                                                             {"tanh", "Tanh"},
                                                             {"where", "Where"}};
  return classes;
}

std::string keras_module_of(const std::string& class_name) {
  static const std::map<std::string, std::string> others = {
      {"Cast", "core"},  {"Erf", "math"},      {"Rsqrt", "math"},
      {"Gelu", "nn"},    {"LogSoftmax", "nn"}, {"Relu", "nn"},
      {"Sigmoid", "nn"}, {"Softmax", "nn"},    {"Softplus", "nn"}};
  return "keras.src.ops." + (others.contains(class_name) ? others.at(class_name) : "numpy");
}

Json keras_slice(const Json& start, const Json& stop, const Json& step) {
  return {{"class_name", "__slice__"},
          {"config", {{"start", start}, {"stop", stop}, {"step", step}}}};
}

/// A scalar becomes a number, which takes the dtype of the tensor that it meets.
void translate_constants(Json& json) {
  if (class_of(json) == "__constant__") {
    const Tensor x = constant_from(config_from_json(json["config"]));
    const bool is_real = x.rank() == 0 && is_floating(x.dtype());
    if (x.dtype() == DType::string) return;
    const Json values = is_real ? Json(x.item<double>()) : config_as_json(x);
    json = x.rank() > 0           ? Json{{"class_name", "__numpy__"},
                                         {"config", {{"value", values}, {"dtype", name_of(x.dtype())}}}}
           : x.dtype() == boolean ? Json(values != 0)
                                  : values;
  } else if (json.is_structured()) {
    for (Json& item : json) translate_constants(item);
  }
}

class OpTranslator {
 public:
  explicit OpTranslator(const Json& layers) {
    for (const Json& entry : layers) {
      if (class_of(entry) == "Operation") ops_[entry["name"]] = entry;
    }
  }

  std::optional<KerasCall> translate(const Json& entry) const {
    const std::string op = entry["config"]["op"];
    const Json& attrs = entry["config"]["attrs"];
    const Json& inputs = entry["inbound_nodes"][0]["args"];
    if (plain_op_classes().contains(op)) return KerasCall{plain_op_classes().at(op)};
    if (op == "ensure_shape") return KerasCall{"Copy", Json::object(), Json::array({inputs[0]})};
    if (op == "gelu") return KerasCall{"Gelu", {{"approximate", false}}};
    if (op == "cast") return KerasCall{"Cast", attrs["dtype"]};
    if (op == "concat") return KerasCall{"Concatenate", attrs, Json::array({inputs})};
    if (op == "transpose") return KerasCall{"Transpose", {{"axes", attrs["perm"]}}};
    if (op == "reduce_max" || op == "reduce_min") {
      return KerasCall{op == "reduce_max" ? "Max" : "Min",
                       {{"axis", attrs["axes"]}, {"keepdims", true}}};
    }
    if (op == "reduce_prod")
      return KerasCall{"Prod", {{"axis", attrs["axis"]}, {"keepdims", true}}};
    if (op == "matmul" && attrs["transpose_a"] == false && attrs["transpose_b"] == false)
      return KerasCall{"Matmul"};
    if (op == "matmul") {
      const std::string left = attrs["transpose_a"] == true ? "...ji," : "...ij,";
      return KerasCall{
          "Einsum",
          {{"subscripts", left + (attrs["transpose_b"] == true ? "...kj" : "...jk") + "->...ik"}}};
    }
    if (op == "split" && inputs.size() == 1) return split_call(attrs);
    if (class_of(inputs[0]) != "__keras_tensor__") return std::nullopt;
    if (op == "sum_to") return sum_call(attrs["shape"], inputs);
    if (op == "reshape") return reshape_call(attrs["shape"], inputs);
    if (op == "slice") return slice_call(attrs, inputs);
    return std::nullopt;
  }

 private:
  static const Json& first_operand(const Json& entry) {
    return entry["inbound_nodes"][0]["args"][0];
  }

  /// The entry of the op that gives `tensor`. Null unless it is an `op`.
  const Json* made_by(const char* op, const Json& tensor) const {
    if (class_of(tensor) != "__keras_tensor__") return nullptr;
    const auto source = ops_.find(tensor["config"]["keras_history"][0]);
    return source != ops_.end() && source->second["config"]["op"] == op ? &source->second : nullptr;
  }

  const Json& unchecked(const Json& tensor) const {
    const Json* check = made_by("ensure_shape", tensor);
    return check != nullptr ? unchecked(first_operand(*check)) : tensor;
  }

  /// For each computed size, the axis of the first input whose size it is, or else -1.
  Ints axes_of_sizes(const Json& inputs) const {
    Ints axes;
    for (std::size_t i = 1; i < inputs.size(); ++i) {
      axes.push_back(-1);
      const Json* source = made_by("dimension", inputs[i]);
      if (source != nullptr && unchecked(first_operand(*source)) == unchecked(inputs[0])) {
        axes.back() = (*source)["config"]["attrs"]["axis"];
      }
    }
    return axes;
  }

  static KerasCall split_call(const Json& attrs) {
    Ints cuts = attrs["sizes"];
    std::partial_sum(cuts.begin(), cuts.end(), cuts.begin());
    cuts.pop_back();
    return {"Split", {{"indices_or_sections", cuts}, {"axis", attrs["axis"]}}};
  }

  static std::optional<KerasCall> sum_call(const Json& shape, const Json& inputs) {
    if (shape.size() != inputs[0]["config"]["shape"].size()) return std::nullopt;
    Ints axes;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) axes.push_back(static_cast<std::int64_t>(axis));
    }
    return KerasCall{"Sum", {{"axis", axes}, {"keepdims", true}}, Json::array({inputs[0]})};
  }

  std::optional<KerasCall> reshape_call(Json shape, const Json& inputs) const {
    const Json& before = inputs[0]["config"]["shape"];
    const Ints axes = axes_of_sizes(inputs);
    if (std::ranges::count(shape, Json()) + std::ranges::count(shape, Json(-1)) <= 1) {
      std::ranges::replace(shape, Json(), Json(-1));
      return KerasCall{"Reshape", {{"newshape", shape}}, Json::array({inputs[0]})};
    }
    // Otherwise it may only add and drop axes of size 1.
    Json key = Json::array();
    std::size_t from = 0;
    auto computed = axes.begin();
    for (const Json& size : shape) {
      for (; size != 1 && from < before.size() && before[from] == 1; ++from) key.push_back(0);
      const bool is_kept = from < before.size() && before[from] == size;
      if ((!is_kept && size != 1) || (size.is_null() && std::cmp_not_equal(*computed++, from)))
        return std::nullopt;
      key.push_back(is_kept ? keras_slice({}, {}, {}) : Json());
      from += is_kept ? 1 : 0;
    }
    for (; from < before.size(); ++from) key.push_back(0);
    return KerasCall{"GetItem", Json::object(), Json::array({inputs[0], key})};
  }

  std::optional<KerasCall> slice_call(const Json& attrs, const Json& inputs) const {
    const Ints axes = axes_of_sizes(inputs);
    auto computed = axes.begin();
    Json key = Json::array();
    for (std::size_t axis = 0; axis < attrs["size"].size(); ++axis) {
      const Json& begin = attrs["begin"][axis];
      const Json& step = attrs["step"][axis];
      const Json& size = attrs["size"][axis];
      if (begin.is_null() || step.is_null()) return std::nullopt;
      if (size.is_null()) {
        if (begin != 0 || step != 1 || std::cmp_not_equal(*computed++, axis)) return std::nullopt;
        key.push_back(keras_slice({}, {}, {}));
        continue;
      }
      const std::int64_t stop =
          begin.get<std::int64_t>() + size.get<std::int64_t>() * step.get<std::int64_t>();
      key.push_back(keras_slice(begin, stop < 0 ? Json() : Json(stop), step));
    }
    return KerasCall{"GetItem", Json::object(), Json::array({inputs[0], key})};
  }

  std::map<std::string, Json> ops_;
};

/// Adds the names of the entries that `json` takes tensors from.
void collect_sources(const Json& json, std::vector<std::string>& pending) {
  if (json.is_array() && json.size() == 3 && json[0].is_string()) pending.push_back(json[0]);
  if (!json.is_structured()) return;
  for (const Json& item : json) collect_sources(item, pending);
}

void drop_unused_ops(Json& config) {
  std::map<std::string, const Json*> calls;
  for (const Json& entry : config["layers"]) calls[entry["name"]] = &entry["inbound_nodes"];
  std::vector<std::string> pending;
  collect_sources(config["output_layers"], pending);
  while (!pending.empty()) {
    const auto used = calls.extract(pending.back());
    pending.pop_back();
    if (!used.empty()) collect_sources(*used.mapped(), pending);
  }
  std::erase_if(config["layers"].get_ref<Json::array_t&>(), [&](const Json& entry) {
    return class_of(entry) == "Operation" && calls.contains(entry["name"]);
  });
}

}  // namespace

std::string translate_ops(Json& config) {
  const OpTranslator translator(config["layers"]);
  Json translated = config;
  for (Json& entry : translated["layers"]) {
    std::optional<KerasCall> call =
        class_of(entry) == "Operation" ? translator.translate(entry) : std::nullopt;
    if (call) {
      if (!call->arguments.is_null()) entry["inbound_nodes"][0]["args"] = call->arguments;
      call->options["name"] = entry["name"];
      entry.update(entry_for(keras_module_of(call->class_name), call->class_name, call->options));
    }
    translate_constants(entry["inbound_nodes"]);
  }
  drop_unused_ops(translated);
  // The last of them is more likely to be one that the user wrote.
  std::string foreign_op;
  for (const Json& entry : translated["layers"]) {
    if (class_of(entry) == "Operation") foreign_op = entry["config"]["op"];
  }
  if (foreign_op.empty()) config = std::move(translated);
  return foreign_op;
}

}  // namespace tideflow::keras
