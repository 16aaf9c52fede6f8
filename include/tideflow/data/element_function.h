#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

#include "tideflow/runtime/nest.h"
#include "tideflow/runtime/nest_conversion.h"

namespace tideflow::data {

/// A lambda over the elements of a dataset. With one parameter it takes the whole element, and with
/// more the items of a list. Parameters and result may be of any type that `to_nest` takes.
///
///     pairs.map([](const Tensor& x, const Tensor& label) { return std::pair(x / 255, label); })
class ElementFunction {
 public:
  template <class Callable>
    requires(!std::same_as<Callable, ElementFunction>)
  ElementFunction(Callable callable) : body_(untyped(std::function(std::move(callable)))) {}

  Nest operator()(const Nest& element) const { return body_(element); }

 private:
  using Body = std::function<Nest(const Nest&)>;

  /// Throws ValueError unless `element` is a list of `count` items.
  static void require_items(const Nest& element, std::size_t count);

  template <class Result, class... Parameters>
  static Body untyped(std::function<Result(Parameters...)> typed) {
    return [typed = std::move(typed)](const Nest& element) {
      if constexpr (sizeof...(Parameters) == 1) {
        return to_nest(typed(from_nest<std::decay_t<Parameters>>(element)...));
      } else {
        require_items(element, sizeof...(Parameters));
        return to_nest(
            std::apply(typed, from_nest<std::tuple<std::decay_t<Parameters>...>>(element)));
      }
    };
  }

  Body body_;
};

}  // namespace tideflow::data
