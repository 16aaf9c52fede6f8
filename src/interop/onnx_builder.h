// Writing ONNX's nodes as expressions: `op("Exp", {x}) - 1`.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/onnx_model.h"

namespace tideflow::onnx {

/// The rules mean the same in all of these.
inline constexpr int kFirstOpset = 18;
inline constexpr int kLastOpset = 21;

class Builder;
using Attributes = io::OnnxAttributes;

/// A value of the graph that is being built.
struct Term {
  Builder* builder = nullptr;
  /// Empty for the key of a random stream, which ONNX has no use for.
  std::string name{};
  DType dtype = float32;
  /// Of an int64 scalar that is a constant. Arithmetic on those adds no nodes.
  std::optional<std::int64_t> known{};
};
using Terms = std::vector<Term>;

/// Thrown for what cannot be exported. Whoever knows the op adds its name and scope.
struct Unsupported {
  std::string reason;
};

class Builder {
 public:
  /// Leads the names of the nodes that follow.
  void set_scope(std::string_view scope) { scope_ = scope; }
  /// `wanted`, with a number after it if that is taken.
  std::string unique_name(const std::string& wanted);

  Term input(const std::string& name, const TensorSpec& spec);
  /// The name must come from `unique_name`.
  void output(const std::string& name, const Term& value, const TensorSpec& spec);
  Terms node(std::string_view type, const Terms& inputs, Attributes attributes,
             const std::vector<DType>& output_dtypes);

  Term weight(const std::string& name, const Array& value);
  Term constant(const Array& value);
  Term scalar(double value, DType dtype);
  Term size(std::int64_t value);
  Term sizes(const Ints& values);
  /// An int64 vector of int64 scalars.
  Term sizes(const Terms& values);

  /// The graph of a loop's body or a branch's arm, which returns values of these specs.
  std::shared_ptr<io::OnnxGraph> subgraph(const std::vector<TensorSpec>& inputs,
                                          const std::vector<TensorSpec>& outputs,
                                          const std::function<Terms(const Terms&)>& build);
  /// The outermost graph, without whatever its outputs do not need.
  io::OnnxGraph finish(std::string name) &&;

 private:
  std::string scoped_name(std::string_view wanted);
  /// To the outermost graph, which all others see. As a node, so that initializers are just
  /// weights.
  std::string add_constant(const Array& value);

  /// The outermost first.
  std::vector<io::OnnxGraph> open_{1};
  std::string scope_;
  std::set<std::string> names_;
  std::map<std::string, int> repeats_;
  /// The names of small constants, by their specs and bytes.
  std::map<std::string, std::string> constants_;
};

/// A term, or a number that takes the dtype of the term beside it.
struct Operand {
  Operand(Term term) : term(std::move(term)) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : number(static_cast<double>(number)) {}

  Term beside(const Operand& other) const;

  Term term;
  double number = 0;
};

/// A node with one output, whose dtype is by default that of its first input.
Term op(std::string_view type, const Terms& inputs, Attributes attributes = {},
        std::optional<DType> dtype = {});
/// One of `Less`, `Equal` and their kin.
Term compare(std::string_view type, const Operand& x, const Operand& y);

Term operator+(const Operand& x, const Operand& y);
Term operator-(const Operand& x, const Operand& y);
Term operator*(const Operand& x, const Operand& y);
/// Integers are rounded towards zero.
Term operator/(const Operand& x, const Operand& y);
Term larger(const Operand& x, const Operand& y);
Term choose(const Term& condition, const Operand& x, const Operand& y);
Term as(DType dtype, const Term& x);

Term shape_of(const Term& x);
Term size_of_axis(const Term& x, std::int64_t axis);
Term reshaped(const Term& x, const Term& shape);
Term unsqueezed(const Term& x, const Ints& axes);
Term transposed(const Term& x, const Ints& perm);
Term joined(const Terms& parts, std::int64_t axis);
Term filled(const Term& shape, double value, DType dtype);
/// Empty, with the shape of `row` after its first axis.
Term no_rows_of(const Term& row);
/// 0, 1, ... as int64.
Term count_to(const Term& count);
/// `type` is such as "ReduceSum". With no axes it changes nothing.
Term reduced(std::string_view type, const Term& x, const Ints& axes, bool keeps_axes);
/// The same for "any" of bools.
Term any_along(const Term& x, const Ints& axes, bool keeps_axes);
/// The numbers from `first` up to, but without, `end`.
Ints axes_between(std::int64_t first, std::int64_t end);

}  // namespace tideflow::onnx
