// The only file that calls MPI. No call blocks once the job has started: a worker polls, so that it
// also sees Ctrl-C, and the notices of workers that will never answer.
#include "distribute/job.h"
#include "tideflow/core/error.h"

#ifdef TIDEFLOW_HAS_MPI

#include <fmt/core.h>
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <limits>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "core/interrupt.h"
#include "core/memory.h"
#include "cpu/threads.h"
#include "distribute/messages.h"
#include "runtime/thread_state.h"

namespace tideflow::distribute {
namespace {

using namespace std::chrono_literals;
using JobClock = std::chrono::steady_clock;

void check_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw StateError(fmt::format("MPI has failed: {}", text.data()));
}

int mpi_count(std::int64_t count) {
  if (count <= std::numeric_limits<int>::max()) return static_cast<int>(count);
  throw ValueError(
      fmt::format("MPI cannot send {} items in one message. Split the tensor.", count));
}

template <std::size_t kSize>
void copy_text(std::string_view text, std::array<char, kSize>& into) {
  into.fill('\0');
  text.copy(into.data(), kSize - 1);
}

/// The buffers of a sum, ours and MPI's, come and go at each step. glibc would hand their pages
/// back each time, which costs more than the sum, unless it has seen a larger block freed.
void keep_freed_buffers() {
  constexpr std::size_t kNearlyItsLimit = std::size_t{31} << 20U;
  allocate(kNearlyItsLimit);
}

/// What each worker sends first. Most messages fit, and so take one round.
struct Envelope {
  std::array<char, 56> purpose;
  std::int64_t size;
  std::array<char, 192> contents;

  bool holds_all() const { return size <= std::ssize(contents); }
};

/// How many operations of each kind a worker has begun. Each kind has a communicator of its own,
/// since workers with batches of other sizes may interleave the two differently.
struct Begun {
  bool operator==(const Begun&) const = default;

  std::int64_t exchanges = 0;
  std::int64_t sums = 0;
};

/// Says that a worker has stopped after so many operations, and why.
struct Notice {
  Begun begun;
  std::array<char, 1000> text;
};

class MpiJob final : public Job {
 public:
  MpiJob() {
    int is_started = 0;
    MPI_Initialized(&is_started);
    owns_mpi_ = is_started == 0;
    int level = 0;
    check_mpi(owns_mpi_ ? MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level)
                        : MPI_Query_thread(&level));
    for (MPI_Comm* own : {&exchanges_, &sums_, &notices_}) {
      check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, own));
      MPI_Comm_set_errhandler(*own, MPI_ERRORS_RETURN);
    }
    MPI_Comm_rank(exchanges_, &rank_);
    MPI_Comm_size(exchanges_, &size_);
    keep_freed_buffers();
    cpu::share_cores_among(workers_on_these_cores());
    if (level >= MPI_THREAD_SERIALIZED) std::thread(&MpiJob::advance_sums, this).detach();
    ::on_exit([](int status, void* self) { static_cast<MpiJob*>(self)->leave(status); }, this);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::int64_t bytes_sent() const override { return bytes_sent_; }

  std::vector<Arrays> exchange(std::string_view purpose, const Arrays& own) override {
    exchange_envelopes(purpose, own);
    counts_.clear();
    offsets_.clear();
    std::int64_t total = 0;
    for (const Envelope& envelope : envelopes_) {
      offsets_.push_back(mpi_count(total));
      total += counts_.emplace_back(envelope.holds_all() ? 0 : mpi_count(envelope.size));
    }
    if (total > 0) {
      received_.resize(mpi_count(total));
      complete([&](MPI_Request* request) {
        return MPI_Iallgatherv(sent_.data(), counts_[rank_], MPI_BYTE, received_.data(),
                               counts_.data(), offsets_.data(), MPI_BYTE, exchanges_, request);
      });
    }
    std::vector<Arrays> all;
    all.reserve(size_);
    for (int rank = 0; rank < size_; ++rank) all.push_back(opened(rank, offsets_[rank]));
    drop_buffers();
    return all;
  }

  Arrays broadcast(std::string_view purpose, const Arrays& own, int root) override {
    exchange_envelopes(purpose, root == rank_ ? own : Arrays());
    if (const Envelope& envelope = envelopes_[root]; !envelope.holds_all()) {
      const int count = mpi_count(envelope.size);
      std::string& bytes = root == rank_ ? sent_ : received_;
      bytes.resize(count);
      complete([&](MPI_Request* request) {
        return MPI_Ibcast(bytes.data(), count, MPI_BYTE, root, exchanges_, request);
      });
    }
    Arrays arrays = root == rank_ ? own : opened(root, 0);
    drop_buffers();
    return arrays;
  }

  std::int64_t start_sum(Array values) override {
    require_unbroken();
    const int count = mpi_count(values.size());
    bytes_sent_ += values.spec().bytes();
    const std::scoped_lock lock(mutex_);
    // In place, Open MPI would pass the whole up and down a tree, instead of sharing out its parts.
    Sum& sum = open_sums_[++begun_.sums] = {values, Array(values.spec())};
    check_mpi(MPI_Iallreduce(sum.own.data(), sum.total.mutable_data(), count,
                             values.dtype() == float32 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, sums_,
                             &sum.request));
    has_sums_.notify_one();
    return begun_.sums;
  }

  Array finish_sum(std::int64_t ticket) override {
    require_unbroken();
    wait(open_sums_.at(ticket).request, {.sums = ticket});
    const std::scoped_lock lock(mutex_);
    return std::move(open_sums_.extract(ticket).mapped().total);
  }

  void report_failure(std::string_view cause) override {
    if (thread_state().client_start != 0) return;
    if (!broken_by_.empty() || std::ranges::count(own_failures_, begun_) > 0) return;
    own_failures_.push_back(begun_);
    // The others may have begun other sums, and then no later one would match.
    if (!open_sums_.empty()) broken_by_ = cause;
    // A host's message may begin with a long traceback.
    constexpr std::size_t kLongest = 900;
    notify(fmt::format("Worker {} has failed: {}", rank_,
                       cause.substr(cause.size() - std::min(cause.size(), kLongest))));
  }

 private:
  struct Sum {
    Array own;
    Array total;
    MPI_Request request = MPI_REQUEST_NULL;
    int has_arrived = 0;
  };

  int workers_on_these_cores() const {
    MPI_Comm machine = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(exchanges_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
    int count = 0;
    MPI_Comm_size(machine, &count);
    cpu_set_t own{};
    sched_getaffinity(0, sizeof own, &own);
    std::vector<cpu_set_t> all(count);
    check_mpi(MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, machine));
    MPI_Comm_free(&machine);
    const auto overlaps = [&](cpu_set_t other) {
      CPU_AND(&other, &other, &own);
      return CPU_COUNT(&other) > 0;
    };
    return std::max<int>(std::ranges::count_if(all, overlaps), 1);
  }

  void exchange_envelopes(std::string_view purpose, const Arrays& own) {
    require_unbroken();
    sent_ = pack_arrays(own);
    envelopes_.resize(size_);
    Envelope& envelope = envelopes_[rank_] = {.size = std::ssize(sent_)};
    copy_text(purpose, envelope.purpose);
    if (envelope.holds_all()) sent_.copy(envelope.contents.data(), sent_.size());
    bytes_sent_ += sizeof envelope + (envelope.holds_all() ? 0 : sent_.size());
    ++begun_.exchanges;
    complete([&](MPI_Request* request) {
      return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, envelopes_.data(), sizeof(Envelope),
                            MPI_BYTE, exchanges_, request);
    });
    std::vector<std::string> purposes;
    purposes.reserve(size_);
    for (const Envelope& other : envelopes_) purposes.emplace_back(other.purpose.data());
    require_same_purpose("worker", purposes);
  }

  Arrays opened(int rank, std::size_t offset) const {
    const Envelope& envelope = envelopes_[rank];
    const char* bytes = envelope.holds_all() ? envelope.contents.data() : received_.data() + offset;
    return unpack_arrays({bytes, static_cast<std::size_t>(envelope.size)});
  }

  void drop_buffers() {
    std::string().swap(sent_);
    std::string().swap(received_);
  }

  /// One round of the present exchange.
  template <class Start>
  void complete(const Start& start) {
    MPI_Request request = MPI_REQUEST_NULL;
    {
      const std::scoped_lock lock(mutex_);
      check_mpi(start(&request));
    }
    wait(request, {.exchanges = begun_.exchanges});
  }

  /// If this throws, MPI may still write to the buffers, so the job is of no further use.
  void wait(MPI_Request& request, const Begun& needed) try {
    const JobClock::time_point start = JobClock::now();
    while (!is_complete(request)) {
      const JobClock::duration waited = JobClock::now() - start;
      if (waited > 10ms) require_partners(needed);
      poll_interrupt();
      // MPI moves data only while it is polled, so only a wait that is long anyway sleeps.
      waited < 1s ? std::this_thread::yield() : std::this_thread::sleep_for(1ms);
    }
  } catch (const std::exception& error) {
    broken_by_ = error.what();
    throw;
  }

  bool is_complete(MPI_Request& request) {
    const std::scoped_lock lock(mutex_);
    int is_done = 0;
    check_mpi(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
    return is_done != 0;
  }

  void require_partners(const Begun& needed) {
    const std::scoped_lock lock(mutex_);
    int has_come = 0;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, notices_, &has_come, MPI_STATUS_IGNORE));
    if (has_come != 0) {
      MPI_Status status{};
      Notice notice{};
      check_mpi(MPI_Recv(&notice, sizeof notice, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, notices_,
                         &status));
      heard_.emplace_back(notice, status.MPI_TAG == kFarewell);
    }
    for (const auto& [notice, is_farewell] : heard_) {
      const Begun& begun = notice.begun;
      if (!is_farewell && std::ranges::count(own_failures_, begun) > 0) continue;
      if (begun.exchanges < needed.exchanges || begun.sums < needed.sums) {
        throw StateError(notice.text.data());
      }
    }
  }

  void require_unbroken() const {
    if (::getpid() != process_)
      throw StateError("A forked process is no worker of its parent's job.");
    if (thread_state().client_start != 0) {
      throw StateError("A federated client runs on one worker, and cannot wait for the others.");
    }
    if (broken_by_.empty()) return;
    throw StateError(fmt::format("The job cannot go on after this error: {}", broken_by_));
  }

  void notify(std::string_view text, int tag = kFailure) {
    const std::scoped_lock lock(mutex_);
    Notice& notice = said_.emplace_back(Notice{.begun = begun_});
    copy_text(text, notice.text);
    std::vector<MPI_Request> requests(size_, MPI_REQUEST_NULL);
    for (int rank = 0; rank < size_; ++rank) {
      if (rank != rank_)
        MPI_Isend(&notice, sizeof notice, MPI_BYTE, rank, tag, notices_, &requests[rank]);
    }
    int are_sent = 0;
    for (const auto until = JobClock::now() + 1s; are_sent == 0 && JobClock::now() < until;) {
      MPI_Testall(size_, requests.data(), &are_sent, MPI_STATUSES_IGNORE);
    }
  }

  /// Keeps the sums moving while the backward pass has the calling thread.
  void advance_sums() {
    const auto is_moving = [](const auto& entry) { return entry.second.has_arrived == 0; };
    std::unique_lock lock(mutex_);
    while (true) {
      has_sums_.wait(lock,
                     [&] { return !has_left_ && std::ranges::any_of(open_sums_, is_moving); });
      for (auto& [ticket, sum] : open_sums_) {
        // Unlike a test, this leaves an error for whoever waits for the sum.
        MPI_Request_get_status(sum.request, &sum.has_arrived, MPI_STATUS_IGNORE);
      }
      lock.unlock();
      std::this_thread::sleep_for(500us);
      lock.lock();
    }
  }

  /// Finalizing waits for the others, so after a failure it is left out, and the launcher then ends
  /// them all.
  void leave(int status) {
    int is_over = 0;
    if (::getpid() != process_ || MPI_Finalized(&is_over) != MPI_SUCCESS || is_over != 0) return;
    notify(status != 0
               ? fmt::format("Worker {} has ended with the status {}.", rank_, status)
               : fmt::format("Worker {} has ended, but this one still waits for it. All must "
                             "make the same calls on equally many batches.",
                             rank_),
           kFarewell);
    const std::scoped_lock lock(mutex_);
    has_left_ = true;
    if (owns_mpi_ && status == 0 && broken_by_.empty()) MPI_Finalize();
  }

  static constexpr int kFailure = 0;
  static constexpr int kFarewell = 1;

  pid_t process_ = ::getpid();
  bool owns_mpi_ = false;
  int rank_ = 0;
  int size_ = 1;
  MPI_Comm exchanges_ = MPI_COMM_NULL;
  MPI_Comm sums_ = MPI_COMM_NULL;
  MPI_Comm notices_ = MPI_COMM_NULL;
  std::int64_t bytes_sent_ = 0;
  Begun begun_;

  /// The buffers of the present exchange.
  std::vector<Envelope> envelopes_;
  std::string sent_;
  std::string received_;
  std::vector<int> counts_;
  std::vector<int> offsets_;

  std::deque<Notice> said_;
  std::vector<std::pair<Notice, bool>> heard_;
  std::vector<Begun> own_failures_;
  std::string broken_by_;

  /// Guards every call of MPI, and changes to the rest.
  std::mutex mutex_;
  std::condition_variable has_sums_;
  std::map<std::int64_t, Sum> open_sums_;
  bool has_left_ = false;
};

}  // namespace

// Never destroyed: its thread and its farewell outlast every static object.
Job& start_mpi_job() { return *new MpiJob; }

}  // namespace tideflow::distribute

#else

tideflow::distribute::Job& tideflow::distribute::start_mpi_job() {
  throw StateError(
      "This is one of several workers, but Tideflow was built without MPI. Install the package "
      "libopenmpi-dev, and build it again.");
}

#endif
