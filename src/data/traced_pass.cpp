#include "tideflow/data/traced_pass.h"

#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "data/host_elements.h"

namespace tideflow::data {

/// Threads may call one function at once, so each has its own place in the dataset.
class TracedPass::Places {
 public:
  struct Place {
    Ref<Iterator> iterator;
    std::optional<Nest> element;
  };

  Place get() {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(std::this_thread::get_id());
    return found == places_.end() ? Place() : *found->second;
  }

  /// A place without an iterator ends the pass.
  void set(Place place) {
    // Dropping an iterator may wait for its threads, so the old place outlives the lock.
    auto held = place.iterator ? std::make_unique<Place>(std::move(place)) : nullptr;
    const std::scoped_lock lock(mutex_);
    const auto entry = places_.try_emplace(std::this_thread::get_id()).first;
    entry->second.swap(held);
    if (!entry->second) places_.erase(entry);
  }

 private:
  std::mutex mutex_;
  std::map<std::thread::id, std::unique_ptr<Place>> places_;
};

namespace {

void call_in_order(const char* name, std::function<void()> effect) {
  const auto body = [effect = std::move(effect)](const Tensors& /*none*/) {
    effect();
    return Tensors();
  };
  host_function(name, body, {}, {});
}

}  // namespace

TracedPass::TracedPass(const Dataset& dataset)
    : element_spec_(dataset.element_spec()), places_(std::make_shared<Places>()) {
  call_in_order("begin_pass",
                [places = places_, dataset] { places->set({make_ref<Iterator>(dataset), {}}); });
}

TracedPass::TracedPass(const Ref<Iterator>& iterator)
    : element_spec_(iterator->element_spec()), places_(std::make_shared<Places>()) {
  call_in_order("begin_pass", [places = places_, iterator] { places->set({iterator, {}}); });
}

Tensor TracedPass::advance() const {
  const auto move_on = [places = places_](const Tensors& /*none*/) {
    Places::Place place = places->get();
    if (place.iterator) place.element = place.iterator->next();
    const bool has_element = place.element.has_value();
    places->set(has_element ? std::move(place) : Places::Place());
    return Tensors{Tensor(has_element)};
  };
  return host_function("advance_pass", move_on, {}, {{{}, boolean}})[0];
}

Nest TracedPass::element() const {
  return element_from_host("get_next", element_spec_, {}, [places = places_](const Tensors&) {
    return required_element(places->get().element);
  });
}

void TracedPass::close() const {
  call_in_order("end_pass", [places = places_] { places->set({}); });
}

}  // namespace tideflow::data
