// What a `TensorArray` is made of, and how it enters and leaves a graph.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "control/tensor_map.h"
#include "tideflow/control/tensor_array.h"

namespace tideflow {

/// What an array shares with all that are made from it.
struct ArrayFamily {
  DType dtype;
  bool dynamic_size;
  bool infer_shape;
  std::optional<Shape> element_shape;
  /// For messages: `TensorArray "states"`.
  std::string label;
  std::atomic<bool> has_warned = false;
};

/// An array is *listed* while its size and every index are plain numbers, and is then only a map
/// that the host keeps. Otherwise it is *dense*: one tensor with a row per element, which the graph
/// updates in place.
struct TensorArray::State {
  /// Of the result of a write. It warns if it goes unused while the array before the write is kept.
  struct Receipt {
    explicit Receipt(std::weak_ptr<const State> source) : source(std::move(source)) {}
    Receipt(const Receipt&) = delete;
    Receipt& operator=(const Receipt&) = delete;
    ~Receipt();

    std::weak_ptr<const State> source;
    std::atomic<bool> is_used = false;
  };

  std::shared_ptr<ArrayFamily> family;
  /// Whether the shape of an element is known, if only to the graph.
  bool is_shaped = false;

  /// Defined if it is dense. Without a shape that is [size, 0].
  Tensor rows{};
  /// Defined if it is also ragged: the first row and the length of each element, as int64[size, 2].
  Tensor spans{};

  TensorMap items{};
  std::int64_t item_count = 0;
  /// The first item that was written.
  Tensor model{};

  std::shared_ptr<Receipt> receipt{};

  bool is_dense() const { return rows.defined(); }
  bool is_ragged() const { return spans.defined(); }
  Dim size() const { return is_dense() ? dim(is_ragged() ? spans : rows, 0) : Dim(item_count); }
  /// Throws unless it is shaped, or an `ElementGuesses` is open.
  Dims element_dims() const;

  State as_dense() const;
  /// Dense, and zeros of this shape if it had none.
  State as_shaped(const Dims& element) const;
  State as_listed() const;
  /// Dense, with these rows and, if there are two tensors, spans.
  State made_of(const Tensors& parts) const;
};

inline TensorArray as_array(TensorArray::State state) {
  return TensorArray(std::make_shared<const TensorArray::State>(std::move(state)));
}

/// A loop learns the shape of an unwritten array's elements by tracing its body once, and that body
/// may read before it writes. While one of these is open, such a read gives zeros of a guessed
/// shape, and the loop then traces again.
class ElementGuesses {
 public:
  /// Runs `trace`, and says why it failed if a guess may be the reason.
  void around(const std::function<void()>& trace);
  /// For when tracing again would teach nothing. Throws if there was a guess that no outer loop can
  /// make good.
  void require_none() const;

  /// Whether what is being traced rests on a guess, so that its shapes mean little.
  static bool any();
  /// Throws if no loop is looking for shapes.
  static void make(const ArrayFamily& family);

 private:
  ElementGuesses* outer_ = nullptr;
  /// The label of the first array that was guessed at.
  std::string guessed_;
};

}  // namespace tideflow
