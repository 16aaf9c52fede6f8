// The thread's default writer and step, and the summaries that use them.
#include "tideflow/summary/summary.h"

#include "runtime/apply.h"
#include "tideflow/runtime/context.h"

namespace tideflow::summary {
namespace {

constexpr std::string_view kScalar = "summary.scalar";

struct Defaults {
  std::optional<Writer> writer;
  Step step;
  /// What a scope inside a traced function chose belongs to the graph. The rest is looked up each
  /// time that the graph runs.
  bool writer_is_traced = false;
  bool step_is_traced = false;
};

thread_local Defaults defaults;

void check_step(std::string_view op, const TensorSpec& step) {
  if (step.shape.rank() != 0) fail<ShapeError>(op, "the step must be a scalar, but is {}.", step);
  if (!is_integer(step.dtype)) fail<DTypeError>(op, "the step must be an integer, not {}.", step);
}

std::optional<Writer> traced_writer() {
  return defaults.writer_is_traced ? defaults.writer : std::nullopt;
}

/// `arguments` are the value and, if the summary has its own, the step.
void log_scalar(const std::optional<Writer>& writer, const std::string& tag,
                const Arrays& arguments) {
  if (!writer) {
    warn_once(
        fmt::format("The summary \"{}\" has no writer and is not logged. Call as_default() on "
                    "the result of create_file_writer().",
                    tag));
    return;
  }
  const Tensor step = arguments.size() > 1 ? Tensor(arguments[1]) : defaults.step.value();
  if (!step.defined()) {
    fail<ValueError>(kScalar, "\"{}\" has no step. Pass one, or give one to as_default().", tag);
  }
  check_step(kScalar, step.spec());
  writer->write_scalar(tag, static_cast<float>(Tensor(arguments[0]).item<double>()),
                       step.item<std::int64_t>());
}

}  // namespace

struct WriterScope::Saved {
  Defaults defaults;
};

WriterScope::WriterScope(const Writer& writer, Step step)
    : outer_(std::make_unique<Saved>(Saved{defaults})) {
  defaults.writer = writer;
  defaults.writer_is_traced = !executing_eagerly();
  if (step.defined()) set_step(std::move(step));
}

WriterScope::~WriterScope() {
  const Defaults ended = std::exchange(defaults, std::move(outer_->defaults));
  try {
    if (ended.writer) ended.writer->flush();
  } catch (const Error& error) {
    warn(error.what());
  }
}

WriterScope Writer::as_default(Step step) const { return WriterScope(*this, std::move(step)); }

void Writer::set_as_default(Step step) const {
  if (step.defined()) set_step(std::move(step));
  defaults.writer = *this;
}

void set_step(Step step) {
  if (step.is_symbolic() && !defaults.writer_is_traced) {
    fail<StateError>("summary.set_step",
                     "a traced tensor cannot outlive its function. Pass it to as_default() or to "
                     "each summary, or use a variable.");
  }
  defaults.step = std::move(step);
  defaults.step_is_traced = defaults.writer_is_traced;
}

void scalar(std::string_view tag, const Tensor& value, const Tensor& step) {
  if (tag.empty()) fail<ValueError>(kScalar, "the tag is empty.");
  if (value.rank() != 0) {
    fail<ShapeError>(kScalar, "\"{}\" is {}, not a scalar. Reduce it first.", tag, value.spec());
  }
  if (value.dtype() == DType::string) fail<DTypeError>(kScalar, "\"{}\" is a string.", tag);

  Tensors arguments{value};
  const Tensor own_step = step.defined() || !defaults.step_is_traced ? step : defaults.step.value();
  if (own_step.defined()) {
    check_step(kScalar, own_step.spec());
    arguments.push_back(own_step);
  }
  const auto log = [writer = traced_writer(), tag = scoped_name(tag)](const Arrays& values) {
    log_scalar(writer ? writer : defaults.writer, tag, values);
    return Arrays();
  };
  call_host({std::string(kScalar), {}, graph::VariableAccess::reads, log}, std::move(arguments));
}

void flush() {
  const auto flush_default = [writer = traced_writer()](const Arrays&) {
    if (const auto& chosen = writer ? writer : defaults.writer) chosen->flush();
    return Arrays();
  };
  call_host({"summary.flush", {}, graph::VariableAccess::reads, flush_default}, {});
}

}  // namespace tideflow::summary
