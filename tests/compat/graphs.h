#pragma once

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {

/// Each test builds a graph of its own.
class InGraph : public ::testing::Test {
 protected:
  static v1::Session initialized_session() {
    v1::Session session;
    session.run(v1::global_variables_initializer());
    return session;
  }

  v1::Graph graph;
  v1::GraphScope building{graph};
};

}  // namespace tideflow::testing
