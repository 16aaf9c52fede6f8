#include <string>

#include "core/format.h"
#include "graph/graph.h"
#include "graph/primitives.h"

namespace tideflow::graph {
namespace {

template <class Items, class Print>
std::string joined(const Items& items, const Print& print) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + print(item);
  return text;
}

class Printer {
 public:
  Printer(const Graph& graph, std::string indent) : graph_(graph), indent_(std::move(indent)) {}

  std::string text() const {
    std::string text = fmt::format("({}) {{\n", definitions(graph_.parameters()));
    for (const Node& node : graph_.nodes()) {
      if (node.op != &kConstant || !is_inlined(node.outputs[0])) text += line(node);
    }
    return text + fmt::format("{0}  return {1}\n{0}}}", indent_, uses(graph_.results()));
  }

  std::string operator()(const std::string& text) const { return '"' + text + '"'; }
  std::string operator()(const Ints& values) const {
    const auto print = [](std::int64_t value) {
      return value == kDynamic ? "?" : std::to_string(value);
    };
    return "[" + joined(values, print) + "]";
  }
  std::string operator()(const Array& array) const {
    constexpr std::int64_t kMostElementsShown = 8;
    return array.size() <= kMostElementsShown ? tideflow::to_string(array) : "...";
  }
  std::string operator()(const Region& region) const {
    return Printer(*region, indent_ + "  ").text();
  }
  std::string operator()(const std::shared_ptr<Resource>& resource) const {
    return (*this)(resource->name());
  }
  template <class T>
  std::string operator()(const T& value) const {
    return fmt::format("{}", value);
  }

 private:
  /// Scalar constants read best where they are used.
  bool is_inlined(Value value) const {
    return graph_.constant(value) != nullptr && graph_.spec(value).shape.rank() == 0;
  }

  std::string uses(const Values& values) const {
    return joined(values, [&](Value value) {
      return is_inlined(value) ? (*this)(*graph_.constant(value)) : fmt::format("%{}", value);
    });
  }

  std::string definitions(const Values& values) const {
    return joined(values,
                  [&](Value value) { return fmt::format("%{}: {}", value, graph_.spec(value)); });
  }

  std::string line(const Node& node) const {
    std::string text = indent_ + "  ";
    if (!node.outputs.empty()) text += definitions(node.outputs) + " = ";
    text += fmt::format("{}({})", node.op->name, uses(node.inputs));
    for (const Attrs::Entry& entry : node.attrs.entries()) {
      text += fmt::format(" {}={}", entry.name, std::visit(*this, entry.value));
    }
    if (node.scope) text += "  # " + *node.scope;
    return text + "\n";
  }

  const Graph& graph_;
  std::string indent_;
};

}  // namespace

std::string to_string(const Graph& graph) { return "graph" + Printer(graph, "").text() + "\n"; }

}  // namespace tideflow::graph
