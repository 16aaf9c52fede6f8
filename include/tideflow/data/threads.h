// How `prefetch` gets its threads. Only a host language with an interpreter lock needs this.
#pragma once

#include <functional>
#include <memory>

namespace tideflow::data {

struct BackgroundWork {
  /// Throws nothing. It owns all that it uses.
  std::function<void()> run;
  /// Makes `run` return once it has its present element. Any thread may call it, at any time.
  std::function<void()> stop;
};

/// Runs the work on a new thread, until the handle that it returns is dropped.
using ThreadStarter = std::shared_ptr<void> (*)(BackgroundWork work);

/// By default, dropping the handle joins the thread. Returns the previous starter.
ThreadStarter set_thread_starter(ThreadStarter starter);

}  // namespace tideflow::data
