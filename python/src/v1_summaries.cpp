// Summaries as ops and as messages, and their writer.

#include "tideflow/compat/summary.h"
#include "v1_calls.h"

namespace tideflow::python {
namespace {

using io::Summary;
using v1::summary::FileWriter;

nb::bytes as_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

std::string from_bytes(nb::handle bytes) {
  const nb::bytes own(bytes);
  return {own.c_str(), own.size()};
}

/// The package's classes have the members of the C++ ones.
Summary::Value summary_value_from(nb::handle given) {
  const auto number = [](nb::handle object, const char* name) {
    return from_python<double>(object.attr(name));
  };
  Summary::Value value{.tag = from_python<std::string>(given.attr("tag")),
                       .tensor = from_bytes(given.attr("_tensor")),
                       .plugin_name = from_python<std::string>(given.attr("_plugin_name"))};
  if (const nb::object image = given.attr("image"); !image.is_none()) {
    value.image = {nb::cast<std::int32_t>(image.attr("height")),
                   nb::cast<std::int32_t>(image.attr("width")),
                   nb::cast<std::int32_t>(image.attr("colorspace")),
                   from_bytes(image.attr("encoded_image_string"))};
  } else if (const nb::object h = given.attr("histo"); !h.is_none()) {
    value.histo = {number(h, "min"),
                   number(h, "max"),
                   number(h, "num"),
                   number(h, "sum"),
                   number(h, "sum_squares"),
                   all_from_python<double>(h.attr("bucket_limit")),
                   all_from_python<double>(h.attr("bucket"))};
  } else if (value.tensor.empty()) {
    value.simple_value = static_cast<float>(number(given, "simple_value"));
  }
  return value;
}

/// For each value: its tag, number, image, histogram, tensor and plugin.
Any summary_values(const Summary& summary) {
  nb::list values;
  for (const Summary::Value& value : summary.values) {
    const auto& i = value.image;
    const auto& h = value.histo;
    values.append(nb::make_tuple(
        value.tag, value.simple_value.value_or(0),
        i ? nb::make_tuple(i->height, i->width, i->colorspace, as_bytes(i->encoded_image_string))
          : nb::object(nb::none()),
        h ? nb::make_tuple(h->min, h->max, h->num, h->sum, h->sum_squares, h->bucket_limit,
                           h->bucket)
          : nb::object(nb::none()),
        as_bytes(value.tensor), value.plugin_name));
  }
  return values;
}

void bind_summary_messages(nb::module_& m) {
  m.def("serialize_summary", [](nb::handle values) {
    Summary summary;
    for (const nb::handle value : values) summary.values.push_back(summary_value_from(value));
    return as_bytes(summary.serialize());
  });
  m.def("parse_summary",
        [](const nb::bytes& bytes) { return summary_values(Summary::parse(from_bytes(bytes))); });
  m.def("read_summary_events", [](Like<io::Path> path) -> Any {
    nb::list events;
    for (const io::SummaryEvent& event : io::read_summary_events(*path)) {
      events.append(nb::make_tuple(event.wall_time, event.step, summary_values(event.summary)));
    }
    return events;
  });
}

}  // namespace

void bind_v1_summaries(nb::module_& m) {
  namespace ops = v1::summary;
  bind_summary_messages(m);
  def_opaque<ops::Options>(m, "SummaryOptions");
  def_call(
      m, "summary_options",
      +[](const std::optional<Texts>& collections, const OptionalName& family, bool is_exact,
          std::int64_t max_outputs) {
        return ops::Options{collections, family.value_or(""), is_exact, max_outputs};
      });
  def_call(m, "scalar_summary", ops::scalar);
  def_call(m, "histogram_summary", ops::histogram);
  def_call(m, "image_summary", ops::image);
  def_call(m, "text_summary", ops::text);
  def_call(
      m, "merge_summaries",
      +[](const Tensors& parts, const std::string& name) { return ops::merge(parts, name); });
  def_call(
      m, "merge_all",
      +[](const std::string& key, const std::string& scope, const std::string& name) {
        return ops::merge_all(key, scope, name);
      });

  nb::class_<FileWriter>(m, "FileWriter")
      .def("add_summary",
           [](const FileWriter& self, const nb::bytes& summary, Like<std::int64_t> step) {
             const std::int64_t at = *step;
             without_gil(
                 [&] { self.add_summary(std::string_view(summary.c_str(), summary.size()), at); });
           })
      .def("add_graph", &FileWriter::add_graph, kReleaseGil)
      .def("flush", &FileWriter::flush, kReleaseGil)
      .def("close", &FileWriter::close, kReleaseGil)
      .def("reopen", &FileWriter::reopen, kReleaseGil);
  def_call(
      m, "file_writer",
      +[](const io::Path& logdir, std::int64_t max_queue, double flush_secs,
          const std::string& suffix) {
        return FileWriter(logdir, {.max_queue = static_cast<int>(max_queue),
                                   .flush_millis = static_cast<int>(flush_secs * 1000),
                                   .filename_suffix = suffix});
      });
}

}  // namespace tideflow::python
