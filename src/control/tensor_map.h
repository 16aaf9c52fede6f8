#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Tensors by index. A changed copy shares all but one short path of the tree with the original.
class TensorMap {
 public:
  /// Undefined if there is none.
  Tensor at(std::int64_t index) const {
    const Node* node = root_.get();
    for (; node != nullptr && index > 0; index /= kWays) node = node->children[index % kWays].get();
    return node != nullptr ? node->value : Tensor();
  }

  void set(std::int64_t index, const Tensor& value) { root_ = with(root_, index, value); }

  std::map<std::int64_t, Tensor> entries() const {
    std::map<std::int64_t, Tensor> found;
    collect(root_, found);
    return found;
  }

 private:
  static constexpr int kWays = 8;

  /// The digits of an index, lowest first, lead to its node.
  struct Node {
    std::int64_t index = 0;
    Tensor value;
    std::array<std::shared_ptr<const Node>, kWays> children;
  };
  using Link = std::shared_ptr<const Node>;

  static Link with(const Link& root, std::int64_t index, const Tensor& value) {
    const auto copy = [](const Link& node) {
      return node ? std::make_shared<Node>(*node) : std::make_shared<Node>();
    };
    const std::shared_ptr<Node> changed = copy(root);
    Node* node = changed.get();
    for (std::int64_t digits = index; digits > 0; digits /= kWays) {
      Link& link = node->children[digits % kWays];
      const std::shared_ptr<Node> child = copy(link);
      link = child;
      node = child.get();
    }
    node->index = index;
    node->value = value;
    return changed;
  }

  static void collect(const Link& node, std::map<std::int64_t, Tensor>& found) {
    if (!node) return;
    if (node->value.defined()) found.emplace(node->index, node->value);
    for (const Link& child : node->children) collect(child, found);
  }

  Link root_;
};

}  // namespace tideflow
