// Iterators, and the threads that prefetch for them.

#include <nanobind/stl/string.h>
#include <unistd.h>

#include <chrono>
#include <exception>
#include <future>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "dataset_callbacks.h"
#include "modules.h"
#include "tideflow/data/threads.h"
#include "tideflow/data/traced_pass.h"

namespace tideflow::python {
namespace {

using data::Iterator;

/// A thread that is waited for, but not for ever: it may be in a generator that blocks. It owns all
/// that it uses, so it can be left to end by itself.
class PrefetchThread {
 public:
  explicit PrefetchThread(data::BackgroundWork work) : stop_(std::move(work.stop)) {
    std::promise<void> ended;
    ended_ = ended.get_future();
    std::thread thread([run = std::move(work.run), ended = std::move(ended)]() mutable {
      run();
      run = nullptr;
      ended.set_value();
    });
    id_ = thread.get_id();
    thread.detach();
  }

  void stop() const {
    if (process_ == ::getpid()) stop_();
  }

  void wait_until(std::chrono::steady_clock::time_point deadline) const {
    // The collector may drop an iterator on that iterator's own thread.
    if (process_ != ::getpid() || id_ == std::this_thread::get_id() || !nb::is_alive()) return;
    std::optional<ReleasedGil> released;
    if (PyGILState_Check() != 0) released.emplace();
    ended_.wait_until(deadline);
  }

 private:
  std::function<void()> stop_;
  std::shared_future<void> ended_;
  std::thread::id id_;
  pid_t process_ = ::getpid();
};

using PrefetchThreads = std::vector<std::shared_ptr<const PrefetchThread>>;

void end_threads(const PrefetchThreads& threads) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (const auto& thread : threads) thread->stop();
  for (const auto& thread : threads) thread->wait_until(deadline);
}

/// The threads that must end before the interpreter does.
class LiveThreads {
 public:
  /// Never destroyed, since a thread may outlive the statics.
  static LiveThreads& all() {
    static auto* const threads = new LiveThreads();
    return *threads;
  }

  std::shared_ptr<void> start(data::BackgroundWork work) {
    const auto thread = std::make_shared<const PrefetchThread>(std::move(work));
    const std::scoped_lock lock(mutex_);
    threads_.push_back(thread);
    return {this, [thread](LiveThreads* self) {
              end_threads({thread});
              const std::scoped_lock erasing(self->mutex_);
              std::erase(self->threads_, thread);
            }};
  }

  PrefetchThreads snapshot() {
    const std::scoped_lock lock(mutex_);
    return threads_;
  }

 private:
  std::mutex mutex_;
  PrefetchThreads threads_;
};

Any next_element(Iterator& self) {
  const std::optional<Nest> element =
      without_gil([&] { return executing_eagerly() ? self.next() : self.get_next(); });
  if (!element) throw nb::stop_iteration();
  return element_to_python(*element);
}

void bind_traced_pass(nb::module_& m) {
  using data::TracedPass;
  const auto construct = [](TracedPass* self, nb::handle source) {
    const auto begin = [&](const auto& from) {
      new (self) TracedPass(without_gil([&] { return TracedPass(from); }));
    };
    if (is_dataset(source)) return begin(dataset_from_python(source));
    begin(Ref<Iterator>(nb::cast<Iterator&>(source)));
  };
  nb::class_<TracedPass>(m, "TracedPass", "Reads a dataset or an iterator at each call of a graph.")
      .def("__init__", construct, "source"_a)
      .def("advance", &TracedPass::advance, kReleaseGil)
      .def("close", &TracedPass::close, kReleaseGil)
      .def("element", [](const TracedPass& self) -> Any {
        return element_to_python(without_gil([&] { return self.element(); }));
      });
}

}  // namespace

void adopt_prefetch_threads() {
  data::set_thread_starter(
      [](data::BackgroundWork work) { return LiveThreads::all().start(std::move(work)); });
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([] { end_threads(LiveThreads::all().snapshot()); }));
}

void bind_iterator(nb::module_& m) {
  bind_traced_pass(m);
  nb::class_<Iterator, Module>(m, "Iterator", module_slots(),
                               "A place in a pass over a dataset, which a `Checkpoint` can save.")
      .def("__iter__",
           [](nb::handle_t<Iterator> self) {
             Iterator::require_untraced();
             return self;
           })
      .def("__next__", next_element)
      .def(
          "get_next",
          [](Iterator& self) -> Any {
            return element_to_python(without_gil([&] { return self.get_next(); }));
          },
          "Raises `OutOfRangeError` at the end. In a `tf.function` it advances at every call.")
      .def_prop_ro(
          "element_spec",
          [](const Iterator& self) -> Any { return element_spec_to_python(self.element_spec()); },
          "That of its dataset.");
}

}  // namespace tideflow::python
