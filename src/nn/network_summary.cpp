// `Network::summary`.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "nn/layer_state.h"
#include "nn/text_table.h"
#include "nn/wiring.h"
#include "runtime/apply.h"
#include "tideflow/nn/network.h"

namespace tideflow {
namespace {

/// A layer or an op.
struct SummaryLine {
  const Layer* layer = nullptr;
  std::string name;
  std::vector<Shape> shapes;
  std::vector<std::string> sources{};
};

std::string with_thousands(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, ",");
  return digits;
}

std::int64_t element_total(const Variables& weights) {
  std::int64_t count = 0;
  for (const Variable& weight : weights) count += weight.shape().size();
  return count;
}

std::string total_line(const char* label, const Variables& weights) {
  constexpr std::array kUnits = {"B", "KB", "MB", "GB", "TB"};
  double size = 0;
  for (const Variable& weight : weights) size += static_cast<double>(weight.spec().bytes());
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return fmt::format(" {} params: {} ({:.2f} {})\n", label, with_thousands(element_total(weights)),
                     size, kUnits[unit]);
}

std::string shapes_as_tuples(const std::vector<Shape>& shapes) {
  std::vector<std::string> tuples;
  for (const Shape& shape : shapes) {
    std::vector<std::string> sizes;
    for (const std::int64_t size : shape) {
      sizes.push_back(size == kUnknown ? "None" : std::to_string(size));
    }
    tuples.push_back(fmt::format("({})", fmt::join(sizes, ", ")));
  }
  if (tuples.size() > 1) return fmt::format("[{}]", fmt::join(tuples, ",\n"));
  return tuples.empty() ? "?" : tuples[0];
}

std::vector<Shape> shapes_of_call(const DeferredCall& call) {
  std::vector<Shape> shapes;
  for (const Tensor& output : call.outputs.flatten()) shapes.push_back(output.shape());
  return shapes;
}

std::vector<SummaryLine> lines_of_calls(const Wiring& wiring) {
  // Of each step, the labels of its sources, with those of hidden steps in their place.
  std::vector<std::vector<std::string>> labels(wiring.steps.size());
  for (std::size_t i = 0; i < labels.size(); ++i) {
    for (const Wiring::Source& source : wiring.steps[i].sources) {
      const Wiring::Step& step = wiring.steps[source.step];
      if (!is_bookkeeping(*step.call)) {
        labels[i].push_back(
            fmt::format("{}[{}][{}]", wiring.parts[step.part].name, step.turn, source.output));
        continue;
      }
      for (const std::string& label : labels[source.step]) {
        if (std::count(labels[i].begin(), labels[i].end(), label) == 0) labels[i].push_back(label);
      }
    }
  }
  std::vector<SummaryLine> lines;
  for (const Wiring::Part& part : wiring.parts) {
    const DeferredCall& first = *wiring.steps[part.steps[0]].call;
    if (is_bookkeeping(first)) continue;
    lines.push_back({part.layer, part.name, shapes_of_call(first)});
    std::vector<std::string>& sources = lines.back().sources;
    for (const std::size_t step : part.steps) {
      sources.insert(sources.end(), labels[step].begin(), labels[step].end());
    }
  }
  return lines;
}

std::vector<SummaryLine> lines_of_layers(const Network& model) {
  const std::shared_ptr<const Wiring> wiring = model.wiring();
  if (model.is_functional()) return lines_of_calls(*wiring);
  std::vector<SummaryLine> lines;
  for (const Ref<Layer>& layer : model.layers()) {
    auto& state = LayerAccess::state(*layer);
    lines.push_back({layer.get(), layer->name(), {}});
    const std::scoped_lock lock(state.building);
    lines.back().shapes = state.first_output_shapes;
    // The steps of a `Sequential` are its input and then its layers.
    if (wiring) {
      const std::size_t step = wiring->inputs.ports.size() + lines.size() - 1;
      if (step < wiring->steps.size())
        lines.back().shapes = shapes_of_call(*wiring->steps[step].call);
    }
  }
  return lines;
}

bool is_chain(const std::vector<SummaryLine>& lines) {
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (lines[i].sources != std::vector{lines[i - 1].name + "[0][0]"}) return false;
  }
  return true;
}

void keep_range(std::vector<SummaryLine>& lines, const std::vector<std::string>& names) {
  if (names.empty()) return;
  if (names.size() != 2) fail<ValueError>("summary", "`layer_range` must be two names.");
  std::array<std::ptrdiff_t, 2> ends{};
  for (const int i : {0, 1}) {
    const auto has_name = [&](const SummaryLine& line) { return line.name == names[i]; };
    ends[i] = std::find_if(lines.begin(), lines.end(), has_name) - lines.begin();
    if (ends[i] == std::ssize(lines)) {
      fail<ValueError>("summary", "`layer_range` has \"{}\", which is no layer.", names[i]);
    }
  }
  const auto [first, last] = std::minmax(ends[0], ends[1]);
  lines = std::vector(lines.begin() + first, lines.begin() + last + 1);
}

class SummaryTable {
 public:
  SummaryTable(const SummaryOptions& options, bool shows_sources)
      : options_(options), shows_sources_(shows_sources) {
    table_.number_column = 2;
    add_row({"Layer (type)", "Output Shape", "Param #"}, "Connected to", "Trainable");
  }

  void add(const SummaryLine& line, std::size_t level) {
    const Layer* layer = line.layer;
    const auto* model = dynamic_cast<const Network*>(layer);
    std::string kind = layer != nullptr ? layer->class_name() : "Operation";
    if (model != nullptr && model->is_functional() && kind == "Model") kind = "Functional";
    const Variables weights = layer != nullptr ? layer->weights() : Variables();
    const bool is_unbuilt = layer != nullptr && !layer->built();
    const std::string indent = level > 0 ? std::string(2 * (level - 1), ' ') + "└ " : "";
    const char* trainable = weights.empty() ? "-" : layer->trainable() ? "Y" : "N";
    add_row({fmt::format("{}{} ({})", indent, line.name, kind), shapes_as_tuples(line.shapes),
             with_thousands(element_total(weights)) + (is_unbuilt ? " (unbuilt)" : "")},
            line.sources.empty() ? "-" : fmt::format("{}", fmt::join(line.sources, ",\n")),
            trainable);
    if (model == nullptr || !options_.expand_nested) return;
    // A part may refer back to its model.
    if (std::count(open_.begin(), open_.end(), model) > 0) return;
    open_.push_back(model);
    for (const SummaryLine& inner : lines_of_layers(*model)) add(inner, level + 1);
    open_.pop_back();
  }

  std::string draw() const { return table_.draw(widths()); }

 private:
  void add_row(TextTable::Row row, std::string sources, const char* trainable) {
    if (shows_sources_) row.push_back(std::move(sources));
    if (options_.show_trainable) row.emplace_back(trainable);
    table_.rows.push_back(std::move(row));
  }

  std::vector<std::size_t> widths() const {
    std::vector<std::size_t> widths = table_.natural_widths();
    if (!options_.line_length && options_.positions.empty()) return widths;
    std::vector<double> ends = options_.positions;
    if (ends.empty())
      ends = shows_sources_ ? std::vector{0.3, 0.56, 0.74, 1.0} : std::vector{0.45, 0.8, 1.0};
    const std::size_t count = shows_sources_ ? 4 : 3;
    const auto is_share = [](double end) { return end > 0 && end <= 1; };
    if (ends.size() < count || !std::is_sorted(ends.begin(), ends.end()) ||
        !std::all_of(ends.begin(), ends.end(), is_share)) {
      fail<ValueError>("summary", "`positions` must be {} rising numbers in (0, 1].", count);
    }
    const std::int64_t length = options_.line_length.value_or(80);
    const std::int64_t room =
        length - 1 - (options_.show_trainable ? static_cast<std::int64_t>(widths.back()) + 3 : 0);
    std::int64_t start = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::int64_t end = std::llround(static_cast<double>(room) * ends[i] / ends[count - 1]);
      if (end - start <= 3) {
        fail<ValueError>("summary", "a `line_length` of {} leaves no room for a column.", length);
      }
      widths[i] = end - start - 3;
      start = end;
    }
    return widths;
  }

  const SummaryOptions& options_;
  bool shows_sources_;
  TextTable table_;
  std::vector<const Network*> open_;
};

}  // namespace

std::string Network::summary(const SummaryOptions& options) const {
  std::vector<SummaryLine> lines = lines_of_layers(*this);
  SummaryTable table(options, is_functional() && !is_chain(lines));
  keep_range(lines, options.layer_range);
  for (const SummaryLine& line : lines) table.add(line, 0);
  return fmt::format("Model: \"{}\"\n", name()) + table.draw() + total_line("Total", weights()) +
         total_line("Trainable", trainable_weights()) +
         total_line("Non-trainable", non_trainable_weights());
}

}  // namespace tideflow
