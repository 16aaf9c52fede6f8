// Makes each write, sync and rename of a save fail in turn. The linker sends those calls here.
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/ops/creation.h"

namespace {

/// The calls that succeed before the fault. Negative for no fault.
int calls_before_fault = -1;
bool fault_kills = false;

bool strikes() {
  if (calls_before_fault < 0) return false;
  if (calls_before_fault-- > 0) return false;
  if (fault_kills) std::raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the linker chooses these names.
extern "C" {
ssize_t __real_write(int descriptor, const void* bytes, size_t count);
int __real_fsync(int descriptor);
int __real_rename(const char* from, const char* to);

ssize_t __wrap_write(int descriptor, const void* bytes, size_t count) {
  return strikes() ? -1 : __real_write(descriptor, bytes, count);
}
int __wrap_fsync(int descriptor) { return strikes() ? -1 : __real_fsync(descriptor); }
int __wrap_rename(const char* from, const char* to) {
  return strikes() ? -1 : __real_rename(from, to);
}
}
// NOLINTEND(readability-identifier-naming)

namespace tideflow::testing {
namespace {

/// Two variables that always hold one number, of which only the latest checkpoint is kept.
struct Twins {
  explicit Twins(const TemporaryFolder& folder)
      : manager(checkpoint, folder.path(), {.max_to_keep = 1}) {}

  void save(int number, const SaveOptions& options = {}) {
    a.assign(fill({100}, number));
    b.assign(number);
    manager.save({}, options);
    checkpoint.sync();
  }

  int restore() {
    manager.restore_or_initialize();
    EXPECT_EQ(a.value().to_vector<int>(), std::vector<int>(100, b.value().item<int>()));
    return b.value().item<int>();
  }

  Variable a{zeros({100}, int32)};
  Variable b{0};
  Checkpoint checkpoint{{"a", a}, {"b", b}};
  CheckpointManager manager;
};

/// `save` says whether the fault struck. Returns how many calls a save makes.
int try_each_fault(const std::function<bool(Twins&, int calls)>& save) {
  for (int calls = 0;; ++calls) {
    const TemporaryFolder folder;
    Twins writer(folder);
    writer.save(1);
    const bool was_struck = save(writer, calls);
    EXPECT_THAT(Twins(folder).restore(), ::testing::AnyOf(was_struck ? 1 : 2, 2)) << calls;

    Twins(folder).save(3);
    EXPECT_EQ(Twins(folder).restore(), 3) << calls;
    EXPECT_EQ(folder.names().size(), 2) << "litter after a fault at call " << calls;
    if (!was_struck) return calls;
  }
}

// Two files, each with its writes, a sync, a rename and a sync of the folder.
constexpr int kLeastCalls = 11;

TEST(SaveFaults, AFailureIsReportedAndLosesNothing) {
  for (const bool in_background : {false, true}) {
    const int calls = try_each_fault([&](Twins& writer, int before) {
      calls_before_fault = before;
      bool has_failed = false;
      try {
        writer.save(2, {in_background});
      } catch (const FileError& error) {
        has_failed = std::string_view(error.what()).find("No space left") != std::string::npos;
      }
      EXPECT_EQ(std::exchange(calls_before_fault, -1) < 0, has_failed) << before;
      return has_failed;
    });
    EXPECT_GE(calls, kLeastCalls);
  }
}

TEST(SaveFaults, AKillLosesNothing) {
  const int calls = try_each_fault([](Twins& writer, int before) {
    if (::fork() == 0) {
      calls_before_fault = before;
      fault_kills = true;
      writer.save(2);
      ::_exit(0);
    }
    int status = 0;
    ::wait(&status);
    return WIFSIGNALED(status);
  });
  EXPECT_GE(calls, kLeastCalls);
}

}  // namespace
}  // namespace tideflow::testing
