#include "tideflow/nn/cell_wrappers.h"

#include <algorithm>

#include "nn/recurrent.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"

namespace tideflow {
namespace {

/// What has the weights of a level: the cell inside any dropout, or the layer that it stands for,
/// which is its only member and has no name there.
const Module* weights_owner(const Cell* cell) {
  while (const auto* wrapper = dynamic_cast<const DropoutWrapper*>(cell)) cell = &wrapper->cell();
  if (cell == nullptr) return nullptr;
  const std::vector<Member> members = cell->members();
  if (members.size() != 1 || !members.front().name.empty()) return cell;
  const auto* layer = std::get_if<Ref<Module>>(&members.front().value);
  return layer != nullptr ? layer->get() : cell;
}

}  // namespace

StackedRNNCells::StackedRNNCells(const std::vector<Ref<Cell>>& cells, const LayerOptions& options)
    : Cell(options) {
  if (cells.empty()) fail<ValueError>("StackedRNNCells", "it needs at least one cell.");
  bool has_warned = false;
  for (const Ref<Cell>& cell : cells) {
    const auto twin = std::find_if(cells_.begin(), cells_.end(), [&](const Cell* lower) {
      return weights_owner(lower) == weights_owner(cell.get());
    });
    if (twin != cells_.end() && !std::exchange(has_warned, true)) {
      warn(fmt::format(
          "StackedRNNCells: one cell is stacked twice, at levels {} and {}, which therefore share "
          "their weights. Make a new cell for each level.",
          twin - cells_.begin(), cells_.size()));
    }
    if (cell) cell->suggest_name(fmt::format("cell_{}", cells_.size()));
    cells_.push_back(&add(fmt::format("cells/{}", cells_.size()), cell));
  }
}

std::vector<Ref<Cell>> StackedRNNCells::cells() const {
  std::vector<Ref<Cell>> cells;
  cells.reserve(cells_.size());
  for (Cell* cell : cells_) cells.emplace_back(*cell);
  return cells;
}

Nest StackedRNNCells::initial_state(const Dim& batch, DType dtype) {
  std::vector<Nest> states;
  states.reserve(cells_.size());
  for (Cell* cell : cells_) states.push_back(cell->initial_state(batch, dtype));
  return Nest::list(std::move(states));
}

Nest StackedRNNCells::fit_state(const Nest& given, const Dim& batch) {
  const bool is_bare = cells_.size() == 1 && state_parts(given).size() != 1;
  std::vector<Nest> states =
      levels_of(is_bare ? Nest::list({given}) : Nest::list(state_parts(given)));
  for (std::size_t i = 0; i < cells_.size(); ++i)
    states[i] = cells_[i]->fit_state(states[i], batch);
  return Nest::list(std::move(states));
}

Config StackedRNNCells::config() const {
  return merged(Cell::config(), Nest::dict({{"cells", to_option(cells())}}));
}

std::vector<Nest> StackedRNNCells::levels_of(const Nest& state) const {
  if (state.kind() != Nest::Kind::list || state.items().size() != cells_.size()) {
    fail<ValueError>("StackedRNNCells", "its state is a list of one for each of {} cells, not {}.",
                     cells_.size(), to_string(state));
  }
  return state.items();
}

Nest StackedRNNCells::map_hidden(const Nest& state,
                                 const std::function<Tensor(const Tensor&)>& replace) const {
  std::vector<Nest> states = levels_of(state);
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    states[i] = cells_[i]->map_hidden(states[i], replace);
  }
  return Nest::list(std::move(states));
}

// What the higher cells are given shows only in a step, which then builds them.
void StackedRNNCells::on_build(const InputSpecs& inputs) { cells_[0]->build_own_weights(inputs); }

CellResult StackedRNNCells::step(const Nest& inputs, const Nest& state,
                                 const CallArguments& arguments) {
  std::vector<Nest> states = levels_of(state);
  Nest x = inputs;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    CellResult result = (*cells_[i])(x, states[i], arguments);
    x = std::move(result.output);
    states[i] = std::move(result.state);
  }
  return {x, Nest::list(std::move(states))};
}

Fields DropoutWrapperOptions::fields() {
  return {{"input_dropout", input_dropout},
          {"output_dropout", output_dropout},
          {"state_dropout", state_dropout},
          {"per_sequence", per_sequence},
          {"seed", seed}};
}

DropoutWrapper::DropoutWrapper(const Ref<Cell>& cell, DropoutWrapperOptions options)
    : Cell({options.name, options.dtype}), options_(std::move(options)), cell_(add("cell", cell)) {
  require_rate("DropoutWrapper", "input_dropout", options_.input_dropout);
  require_rate("DropoutWrapper", "output_dropout", options_.output_dropout);
  require_rate("DropoutWrapper", "state_dropout", options_.state_dropout);
}

Nest DropoutWrapper::initial_state(const Dim& batch, DType dtype) {
  return cell_.initial_state(batch, dtype);
}

Nest DropoutWrapper::fit_state(const Nest& given, const Dim& batch) {
  return cell_.fit_state(given, batch);
}

Config DropoutWrapper::config() const {
  return merged(Cell::config(), config_of(Options(cell_, options_)));
}

Nest DropoutWrapper::map_hidden(const Nest& state,
                                const std::function<Tensor(const Tensor&)>& replace) const {
  return cell_.map_hidden(state, replace);
}

std::optional<RandomSource> DropoutWrapper::mask_source() const {
  if (!options_.per_sequence) return std::nullopt;
  return RandomSource(options_.seed);
}

CellResult DropoutWrapper::step(const Nest& inputs, const Nest& state,
                                const CallArguments& arguments) {
  if (!arguments.is_training()) return cell_(inputs, state, arguments);
  std::int64_t masks = 0;
  const auto dropping = [&](double rate, const Tensors& spared = {}) {
    return [&, rate, spared](const Tensor& x) {
      const auto is_x = [&](const Tensor& other) { return other.id() == x.id(); };
      if (rate == 0 || !is_floating(x.dtype())) return x;
      if (std::any_of(spared.begin(), spared.end(), is_x)) return x;
      return options_.per_sequence ? sequence_dropout(x, rate, masks++)
                                   : dropout(x, rate, {}, options_.seed);
    };
  };
  const CellResult result = cell_(inputs.map(dropping(options_.input_dropout)), state, arguments);
  // What a cell only hands on, such as an attention's memory, would otherwise wear away.
  return {result.output.map(dropping(options_.output_dropout)),
          cell_.map_hidden(result.state, dropping(options_.state_dropout, state.flatten()))};
}

}  // namespace tideflow
