// From a summary to a host call that finds its writer, its step and its condition.
#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/observer.h"
#include "runtime/apply.h"
#include "runtime/replica.h"
#include "runtime/thread_state.h"
#include "summary/event_queue.h"
#include "summary/settings.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"

namespace tideflow::summary {
namespace {

// The names of host functions, which saved graphs keep.
constexpr std::string_view kRecordCall = "summary";
constexpr std::string_view kStepCall = "summary.step";
constexpr std::string_view kFlushCall = "summary.flush";
constexpr std::string_view kGetStepCall = "summary.get_step";
constexpr std::string_view kSetStepCall = "summary.set_step";
constexpr std::string_view kShouldRecordCall = "summary.should_record";

Tensors observe(graph::HostFunction function, std::function<bool()> is_wanted, Tensors arguments) {
  const std::shared_ptr<graph::Resource> observer =
      std::make_shared<graph::Observer>(std::move(function), std::move(is_wanted));
  return apply_multi(graph::kHostCall, std::move(arguments), {{"function", observer}});
}

Tensor checked_step(const std::string& tag, const Tensor& step) {
  if (!step.defined()) {
    fail<ValueError>(kRecordCall, "\"{}\" has no step. Pass one, or give one to as_default().",
                     tag);
  }
  constexpr std::string_view kUnfit = "the step of \"{}\" must be an integer scalar, but is {}.";
  if (step.rank() != 0) fail<ShapeError>(kRecordCall, kUnfit, tag, step.spec());
  if (!is_integer(step.dtype())) fail<DTypeError>(kRecordCall, kUnfit, tag, step.spec());
  return step;
}

std::int64_t ambient_step(const std::string& tag) {
  return checked_step(tag, ambient_settings().step.value()).item<std::int64_t>();
}

/// True if there is none.
Tensor truth_of(const RecordIf::Condition& condition) {
  Tensor truth = condition ? condition() : Tensor(true);
  if (truth.spec() == TensorSpec{{}, boolean}) return truth;
  fail<DTypeError>("record_if", "the condition must be a bool scalar, but is {}.", truth.spec());
}

void warn_of_no_writer(const std::string& tag) {
  warn_once(
      fmt::format("The summary \"{}\" has no writer and is not logged. Call as_default() on the "
                  "result of create_file_writer().",
                  tag));
}

Array finite_numbers(const std::string& tag, const Array& values) {
  Array numbers = values.reshaped({values.size()}).converted(float64).clone();
  const std::span<double> all = numbers.mutable_values<double>();
  const auto dropped = std::ranges::remove_if(all, [](double x) { return !std::isfinite(x); });
  if (dropped.empty()) return numbers;
  warn_once(fmt::format("The histogram \"{}\" leaves out values that are NaN or infinite.", tag));
  numbers.resize(dropped.begin() - all.begin());
  return numbers;
}

Point plain_point(const Series& series, const Array& value) {
  if (series.kind == Kind::scalar) {
    return {.number =
                value.dtype() == float32 ? value.values<float>()[0] : Tensor(value).item<double>()};
  }
  const bool has_samples = std::find(value.shape().begin() + (value.shape().rank() > 0 ? 1 : 0),
                                     value.shape().end(), 0) == value.shape().end();
  if (!has_samples && (series.kind == Kind::image || series.kind == Kind::audio)) {
    fail<ShapeError>(kRecordCall, "\"{}\" is {}, which is empty.", series.tag, value.spec());
  }
  return {.values =
              series.kind == Kind::histogram ? finite_numbers(series.tag, value) : value.clone()};
}

/// One summary in a program, with what its surroundings there have settled.
struct Site {
  /// Whether it may be recorded now, as far as the settings around the graph decide that.
  bool is_wanted() const {
    const Settings& ambient = ambient_settings();
    if (!has_condition && ambient.condition && !truth_of(ambient.condition).item<bool>())
      return false;
    if (!chosen_writer()) {
      warn_of_no_writer(series->tag);
      return false;
    }
    // The graph may yet change a step that is a variable.
    return has_step || ambient_rate() == 1 || ambient.step.is_variable() ||
           ambient_step(series->tag) % ambient_rate() == 0;
  }

  void log(const Array& value, std::int64_t step) const {
    const std::optional<Writer>& target = chosen_writer();
    if (!target || step % ambient_rate() != 0) return;
    // The mean of no rows is NaN, and would spoil that of the other replicas.
    const Replica* replica = thread_state().replica;
    if (replica != nullptr && replica->rows().count == 0) return;
    std::optional<Point> point = make ? make(value, step) : plain_point(*series, value);
    if (!point) return;
    point->series = series;
    if (const std::optional<Group>& group = ambient_settings().group; group && !has_group) {
      Series renamed = *series;
      renamed.tag = group->name() + "/" + renamed.tag;
      point->series = std::make_shared<const Series>(std::move(renamed));
    }
    point->step = step;
    point->time = seconds_since_1970();
    target->queue().push(std::move(*point));
  }

  const std::optional<Writer>& chosen_writer() const {
    if (writer) return writer;
    return has_group ? ambient_settings().writer : ambient_settings().target();
  }

  std::int64_t ambient_rate() const {
    const std::optional<Group>& group = ambient_settings().group;
    return group && !has_group ? group->options().every : 1;
  }

  /// A loaded graph logs to its caller's writer.
  std::optional<graph::Attrs> recipe() const {
    if (make) return std::nullopt;
    return graph::Attrs{{"kind", static_cast<std::int64_t>(series->kind)},
                        {"tag", series->tag},
                        {"description", series->description},
                        {"limit", series->limit},
                        {"sample_rate", series->sample_rate},
                        {"has_condition", has_condition},
                        {"has_group", has_group},
                        {"has_step", has_step}};
  }

  std::shared_ptr<const Series> series;
  MakePoint make;
  std::optional<Writer> writer;
  bool has_condition = false;
  bool has_group = false;
  bool has_step = false;
};

/// `arguments` are whether to skip it, the step and the value.
void call_site(const Site& site, Tensors arguments) {
  const auto log = [site](const Arrays& in) {
    const bool is_chosen = thread_state().runs_chosen_observers || site.is_wanted();
    if (is_chosen && in[0].values<std::int32_t>()[0] == 0) {
      site.log(in[2], in[1].values<std::int64_t>()[0]);
    }
    return Arrays();
  };
  observe(
      {std::string(kRecordCall), {}, graph::VariableAccess::reads, log, site.recipe()},
      [site] { return site.is_wanted(); }, std::move(arguments));
}

/// The default step of whoever runs the graph.
Tensor callers_step(const std::string& tag, std::function<bool()> is_wanted) {
  // A graph that runs op by op leaves nothing out.
  const auto body = [=](const Arrays&) {
    const bool is_moot = !ambient_settings().step.defined() && !is_wanted();
    return Arrays{scalar_array<std::int64_t>(is_moot ? 0 : ambient_step(tag))};
  };
  return observe({std::string(kStepCall),
                  {{{}, int64}},
                  graph::VariableAccess::reads,
                  body,
                  graph::Attrs{{"tag", tag}}},
                 std::move(is_wanted), {})[0];
}

// A program may do anything with these three, so they are no observers.

Tensor get_callers_step() {
  const auto body = [](const Arrays&) { return Arrays{scalar_array(ambient_step("get_step"))}; };
  return call_host({std::string(kGetStepCall),
                    {{{}, int64}},
                    graph::VariableAccess::reads,
                    body,
                    graph::Attrs()},
                   {})[0];
}

void set_callers_step(const Tensor& step) {
  const auto body = [](const Arrays& in) {
    ambient_settings().step = Tensor(in[0]);
    return Arrays();
  };
  call_host({std::string(kSetStepCall), {}, graph::VariableAccess::writes, body, graph::Attrs()},
            {step});
}

/// The recipe says what the traced code has settled itself.
Tensor caller_records(const graph::Attrs& recipe) {
  const auto body = [has_writer = recipe.flag("has_writer"),
                     has_condition = recipe.flag("has_condition")](const Arrays&) {
    const Settings& ambient = ambient_settings();
    return Arrays{scalar_array((has_writer || ambient.target()) &&
                               (has_condition || truth_of(ambient.condition).item<bool>()))};
  };
  return call_host(
      {std::string(kShouldRecordCall), {{{}, boolean}}, graph::VariableAccess::reads, body, recipe},
      {})[0];
}

Site site_from(const graph::Attrs& recipe, const Tensors& arguments) {
  const std::int64_t kind = recipe.integer("kind");
  if (kind < 0 || kind >= static_cast<std::int64_t>(Kind::event) || arguments.size() != 3) {
    throw ValueError("a summary is of no known kind.");
  }
  const Series series{static_cast<Kind>(kind), recipe.text("tag"), recipe.text("description"),
                      recipe.integer("limit"), recipe.integer("sample_rate")};
  check_series(series, arguments[2].spec());
  return {.series = std::make_shared<const Series>(series),
          .has_condition = recipe.flag("has_condition"),
          .has_group = recipe.flag("has_group"),
          .has_step = recipe.flag("has_step")};
}

}  // namespace

void record(Series series, const Tensor& step, const std::function<Tensor()>& value,
            MakePoint make) {
  if (series.tag.empty()) fail<ValueError>(kRecordCall, "the tag is empty.");
  const Settings& traced = traced_settings();
  series.tag = (traced.group ? traced.group->name() + "/" : "") + scoped_name(series.tag);
  const std::string tag = series.tag;
  const Tensor own_step = step.defined() ? step : traced.step.value();
  if (own_step.defined()) checked_step(tag, own_step);
  const Site site{.series = std::make_shared<const Series>(std::move(series)),
                  .make = std::move(make),
                  .writer = traced.target(),
                  .has_condition = static_cast<bool>(traced.condition),
                  .has_group = traced.group.has_value(),
                  .has_step = own_step.defined()};
  if (executing_eagerly() && !site.is_wanted()) return;
  const Override chosen(thread_state().runs_chosen_observers, true);

  // No tape need remember what only a summary computes.
  const Override unrecorded(thread_state().destination.recorders, {});
  const Tensor at = own_step.defined() ? cast(own_step, int64)
                                       : callers_step(tag, [site] { return site.is_wanted(); });
  Tensor is_due = truth_of(traced.condition);
  if (const std::int64_t every = traced.group ? traced.group->options().every : 1; every > 1) {
    is_due = logical_and(is_due, at % every == 0);
  }
  if (!is_due.is_symbolic() && !is_due.item<bool>()) return;
  call_site(site, {cast(logical_not(is_due), int32), at, value()});
}

void record_event(std::string_view name, const std::function<std::string()>& encode) {
  if (!executing_eagerly()) {
    fail<StateError>(name, "this is logged once for a run. Call it outside the compiled function.");
  }
  const std::optional<Writer> writer = ambient_settings().target();
  if (!truth_of(ambient_settings().condition).item<bool>()) return;
  if (!writer) return warn_of_no_writer(std::string(name));
  writer->queue().push(
      {.series = std::make_shared<const Series>(Series{Kind::event, std::string(name)}),
       .values = scalar_array(encode())});
  writer->flush();
}

void flush_when_run(const std::optional<Writer>& writer) {
  const auto flush_now = [writer](const Arrays&) {
    if (const auto& chosen = writer ? writer : ambient_settings().target()) chosen->queue().flush();
    return Arrays();
  };
  observe({std::string(kFlushCall), {}, graph::VariableAccess::reads, flush_now, graph::Attrs()},
          [] { return true; }, {Tensor(0)});
}

void set_step(Step step) {
  if (traced_settings().writer) {
    traced_settings().step = std::move(step);
  } else if (step.is_symbolic()) {
    set_callers_step(checked_step("set_step", step.value()));
  } else {
    ambient_settings().step = std::move(step);
  }
}

Tensor get_step() {
  if (traced_settings().step.defined()) return traced_settings().step.value();
  const Step& step = ambient_settings().step;
  return executing_eagerly() || !step.defined() ? step.value() : get_callers_step();
}

Tensor should_record_summaries() {
  const Settings& traced = traced_settings();
  return logical_and(truth_of(traced.condition),
                     caller_records({{"has_writer", traced.target().has_value()},
                                     {"has_condition", static_cast<bool>(traced.condition)}}));
}

bool call_from_recipe(std::string_view name, const graph::Attrs& recipe, const Tensors& arguments) {
  if (name == kRecordCall) {
    call_site(site_from(recipe, arguments), arguments);
  } else if (name == kStepCall) {
    callers_step(recipe.text("tag"), [] { return ambient_settings().target().has_value(); });
  } else if (name == kFlushCall) {
    flush_when_run(std::nullopt);
  } else if (name == kGetStepCall) {
    get_callers_step();
  } else if (name == kSetStepCall) {
    set_callers_step(arguments.at(0));
  } else if (name == kShouldRecordCall) {
    caller_records(recipe);
  } else {
    return false;
  }
  return true;
}

}  // namespace tideflow::summary
