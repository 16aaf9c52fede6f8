#include "tideflow/runtime/ref.h"

#include <cstdio>
#include <cstdlib>

namespace tideflow {

Counted::~Counted() {
  if (count_.load() == 0) return;
  // A destructor cannot throw, and going on would leave a dangling reference.
  std::fputs(
      "tideflow: a module was destroyed while another module or a checkpoint still refers to it. "
      "Declare it before them, or hand it over with std::move.\n",
      stderr);
  std::abort();
}

void Counted::retain() const noexcept {
  if (void* object = host_object()) {
    host_->retain(object);
  } else {
    count_.fetch_add(1, std::memory_order_relaxed);
  }
}

void Counted::release() const noexcept {
  if (void* object = host_object()) {
    host_->release(object);
  } else if (count_.fetch_sub(1, std::memory_order_acq_rel) == 1 && owned_by_refs_) {
    delete this;
  }
}

void Counted::hand_to(const Host& host, void* object) noexcept {
  host_ = &host;
  host_object_.store(object, std::memory_order_release);
  for (std::int64_t count = count_.exchange(0); count > 0; --count) host.retain(object);
}

}  // namespace tideflow
