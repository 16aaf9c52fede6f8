// What libFuzzer calls. `fuzzer --list` names the targets, and `fuzzer --seeds` writes their seeds
// to a folder each. Otherwise the variable TARGET chooses one, and the arguments are libFuzzer's.
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "fuzz/json_mutation.h"
#include "fuzz/targets.h"
#include "tideflow/io/file.h"
#include "tideflow/runtime/context.h"

namespace tideflow::testing {
namespace {

FuzzTarget chosen_target;
std::chrono::steady_clock::time_point deadline;

/// A model may rightly loop for ever.
void stop_long_loops() {
  if (std::chrono::steady_clock::now() > deadline) throw StateError("it takes too long");
}

void write_seeds(const FuzzTarget& target) {
  io::make_directories(target.name);
  for (int number = 0; const std::string& seed : target.seeds()) {
    const io::Path path = io::Path(target.name) / ("seed-" + std::to_string(number++));
    io::OutputFile(path, io::IfExists::overwrite).write(seed);
  }
}

void start(std::string_view argument) {
  const char* name = std::getenv("TARGET");
  for (const FuzzTarget& target : fuzz_targets()) {
    if (argument == "--list") std::cout << target.name << '\n';
    if (argument == "--seeds") write_seeds(target);
    if (name != nullptr && target.name == name) chosen_target = target;
  }
  if (argument == "--list" || argument == "--seeds") std::exit(0);
  if (chosen_target.read == nullptr) {
    std::cerr << "Set TARGET to one of the names that --list prints.\n";
    std::exit(2);
  }
  set_num_threads(1);
  set_warning_handler([](const std::string& /*message*/) {});
  set_interrupt_check(stop_long_loops);
}

void run_target(std::string_view input) {
  deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  try {
    chosen_target.read(input);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
}

std::string_view view_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// The size of the mutation, or 0 if there is none that fits.
std::size_t mutate_into(std::string_view input, std::string_view donor, std::uint8_t* output,
                        std::size_t room, unsigned seed) {
  const std::optional<std::string> text = mutated_json(input, donor, seed);
  return text && text->size() <= room ? text->copy(reinterpret_cast<char*>(output), room) : 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  start(*count > 1 ? (*arguments)[1] : "");
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  run_target(view_of(data, size));
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                    unsigned seed) {
  const std::string_view input = view_of(data, size);
  const std::size_t changed = seed % 16 == 0 ? 0 : mutate_into(input, input, data, room, seed);
  return changed > 0 ? changed : LLVMFuzzerMutate(data, size, room);
}

std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size,
                                      const std::uint8_t* donor, std::size_t donor_size,
                                      std::uint8_t* output, std::size_t room, unsigned seed) {
  return mutate_into(view_of(data, size), view_of(donor, donor_size), output, room, seed);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace tideflow::testing
