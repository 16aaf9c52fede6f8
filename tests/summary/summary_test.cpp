#include "tideflow/summary/summary.h"

#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <sstream>
#include <thread>

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/control/loops.h"
#include "tideflow/io/events.h"
#include "tideflow/io/file.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/function.h"
#include "tideflow/summary/helpers.h"

namespace tideflow::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Strings = std::vector<std::string>;

constexpr const char* kVersion = "brain.Event:2@0";

/// Such as "start@3" or "loss=0.5@3", by the field numbers of TensorBoard's event.proto.
std::string describe(std::string_view record) {
  std::ostringstream text;
  std::int64_t step = 0;
  for (protozero::pbf_reader event(record.data(), record.size()); event.next();) {
    if (event.tag() == 2) {
      step = event.get_int64();
    } else if (event.tag() == 3) {
      text << event.get_string();
    } else if (event.tag() == 5) {
      protozero::pbf_reader summary = event.get_message();
      summary.next(1);
      protozero::pbf_reader value = summary.get_message();
      if (value.next(1)) text << value.get_string();
      if (value.next(2)) text << '=' << value.get_float();
    } else if (event.tag() == 7) {
      protozero::pbf_reader log = event.get_message();
      if (log.next(1) && log.get_enum() == 1) text << "start";
    } else {
      event.skip();
    }
  }
  text << '@' << step;
  return text.str();
}

/// Of all files in the folder, in the order of their names.
Strings events_in(const TemporaryFolder& folder) {
  Strings events;
  for (const std::string& name : folder.names()) {
    const std::string bytes = io::read_file(folder / name);
    for (std::size_t at = 0; at < bytes.size();) {
      std::uint64_t length = 0;
      std::memcpy(&length, &bytes[at], sizeof length);
      events.push_back(describe(std::string_view(bytes).substr(at + 12, length)));
      at += length + 16;
    }
  }
  return events;
}

TEST(Summary, LogsAnyNumberAsFloat32UnderTheNameScope) {
  const TemporaryFolder folder;
  {
    const auto logging = summary::create_file_writer(folder.path()).as_default(7);
    summary::scalar("loss", scalar(0.5, float64));
    const NameScope scope("model");
    summary::scalar("count", 3, 8);
    summary::set_step(9);
    summary::scalar("done", true);
  }
  EXPECT_THAT(events_in(folder),
              ElementsAre(kVersion, "start@7", "loss=0.5@7", "model/count=3@8", "model/done=1@9"));
}

TEST(Summary, EachLaunchSortsLastAndSaysWhereItStarts) {
  const TemporaryFolder folder;
  folder.write("events.out.tfevents.9000000000.ahead.1.0", "");
  summary::Writer(folder.path()).write_scalar("x", 1, 7);
  summary::Writer(folder.path(), {.first_step = 4}).write_scalar("x", 2, 5);
  EXPECT_THAT(*folder.names().begin(), HasSubstr("ahead"));
  EXPECT_THAT(events_in(folder),
              ElementsAre(kVersion, "start@7", "x=1@7", kVersion, "start@4", "x=2@5"));
}

TEST(Summary, ACompiledFunctionLogsToItsCallersWriter) {
  const TemporaryFolder first;
  const TemporaryFolder second;
  const auto log = function([](const Tensor& x) { summary::scalar("double", x * 2); });
  for (const auto& [folder, step] : {std::pair{&first, 1}, std::pair{&second, 2}}) {
    const auto logging = summary::Writer(folder->path()).as_default(step);
    log(step);
  }
  EXPECT_EQ(log.trace_count(), 1);
  EXPECT_THAT(events_in(first), ElementsAre(kVersion, "start@1", "double=2@1"));
  EXPECT_THAT(events_in(second), ElementsAre(kVersion, "start@2", "double=4@2"));
}

TEST(Summary, ACompiledFunctionKeepsTheWriterThatItChose) {
  const TemporaryFolder inner;
  const TemporaryFolder outer;
  const summary::Writer writer(inner.path());
  const auto log = function([&](const Tensor& step) {
    const auto logging = writer.as_default(step);
    summary::scalar("x", 1);
  });
  const auto logging = summary::Writer(outer.path()).as_default(0);
  log(3);
  log(4);
  summary::flush();
  EXPECT_THAT(events_in(inner), ElementsAre(kVersion, "start@3", "x=1@3", "x=1@4"));
  EXPECT_THAT(events_in(outer), ElementsAre(kVersion));
}

TEST(Summary, AStepVariableIsReadInProgramOrder) {
  const TemporaryFolder folder;
  const Variable step(scalar(0, int64));
  const auto logging = summary::Writer(folder.path()).as_default(step);
  const auto log = function([&] {
    summary::scalar("before", 0);
    step.assign(step + 1);
    summary::scalar("after", 0);
    step.assign(step + 1);
    summary::scalar("given", 0, step);
    summary::flush();
  });
  log();
  log();
  EXPECT_THAT(events_in(folder), ElementsAre(kVersion, "start@0", "before=0@0", "after=0@1",
                                             "given=0@2", "before=0@2", "after=0@3", "given=0@4"));
}

TEST(Summary, ThreadsHaveTheirOwnWriters) {
  const std::vector<TemporaryFolder> folders(17);
  std::vector<std::thread> threads;
  threads.reserve(folders.size());
  for (std::size_t i = 0; i < folders.size(); ++i) {
    threads.emplace_back([&, i] {
      summary::Writer(folders[i].path()).set_as_default(0);
      summary::scalar("actor", i);
    });
  }
  for (std::size_t i = 0; i < folders.size(); ++i) {
    threads[i].join();
    EXPECT_THAT(events_in(folders[i]),
                ElementsAre(kVersion, "start@0", "actor=" + std::to_string(i) + "@0"));
  }
}

TEST(Summary, WithNoQueueWritesAtOnce) {
  const TemporaryFolder folder;
  const summary::Writer writer(folder.path(), {.max_queue = 0});
  writer.write_scalar("x", 0, 0);
  EXPECT_THAT(events_in(folder), ElementsAre(kVersion, "start@0", "x=0@0"));
}

TEST(SummaryDeathTest, AnUncaughtExceptionFlushes) {
  const TemporaryFolder folder;
  const auto crash = [&] {
    const summary::Writer writer(folder.path());
    writer.write_scalar("x", 1, 0);
    std::terminate();
  };
  EXPECT_DEATH(crash(), "");
  EXPECT_THAT(events_in(folder), ElementsAre(kVersion, "start@0", "x=1@0"));
}

TEST(Summary, ALoopLogsTheMeanOfItsStepsWhenItIsDue) {
  const TemporaryFolder folder;
  const Variable step(scalar(0, int64));
  const Variable scale(1.0F);
  const summary::Group even("even", {.every = 2});
  const auto run = function([&](const Tensor& x) {
    const auto body = [&](const Nest& row) {
      const summary::GroupScope scope(even);
      summary::scalar("row", row.tensor() * scale);
      return row;
    };
    Tensor same = map_fn(body, x);
    scale.assign(scale * 2);
    step.assign(step + 1);
    return same;
  });
  {
    const auto logging = summary::Writer(folder.path()).as_default(step);
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(has_values(run(constant({1.0F, 2.0F})), {1, 2}));
  }
  EXPECT_THAT(events_in(folder),
              ElementsAre(kVersion, "start@0", "even/row=1.5@0", "even/row=6@2"));
}

TEST(Summary, EveryKindIsReadBack) {
  const TemporaryFolder folder;
  const summary::Writer writer(folder.path());
  {
    const auto logging = writer.as_default(3);
    summary::statistics("x", constant({1, 3}));
    summary::image("picture", zeros({1, 2, 2, 3}));
    summary::audio("sound", zeros({1, 4, 1}), 8000);
    summary::text("note", constant<std::string>({"a", "b"}));
    summary::hparams(Nest::dict({{"rate", to_option(0.5)}}));
    summary::graph(function([](const Tensor& x) { return x * 2; }), Nest::list({zeros({2})}));
  }
  std::set<std::string> kinds;
  for (const io::LoggedPoint& point : io::read_events(writer.path())) kinds.insert(point.kind);
  EXPECT_THAT(kinds,
              ElementsAre("audio", "graph", "histograms", "hparams", "images", "scalars", "text"));
  EXPECT_EQ(io::read_scalars(folder.path()).at(1).points.at(0).value, 2);
}

TEST(Summary, WithNoWriterWarnsOnce) {
  const CapturedWarnings warnings;
  for (int step = 0; step < 3; ++step) summary::scalar("unheard", 1, step);
  EXPECT_THAT(warnings.messages(), ElementsAre(HasSubstr("\"unheard\" has no writer")));
}

TEST(Summary, RejectsBadArguments) {
  const TemporaryFolder folder;
  const summary::Writer writer(folder.path());
  const auto logging = writer.as_default();
  EXPECT_TRUE(throws<ValueError>([] { summary::scalar("x", 1); }, {"\"x\" has no step"}));
  EXPECT_TRUE(throws<ShapeError>([] { summary::scalar("x", constant({1, 2}), 0); }, {"[2]"}));
  EXPECT_TRUE(throws<DTypeError>([] { summary::scalar("x", 1, 0.5); }, {"step", "integer"}));
  writer.close();
  writer.close();
  EXPECT_TRUE(throws<StateError>([] { summary::scalar("x", 1, 0); }, {"closed"}));
  EXPECT_TRUE(throws<FileError>([&] { summary::Writer(writer.path() / "below"); }, {"below"}));
}

}  // namespace
}  // namespace tideflow::testing
