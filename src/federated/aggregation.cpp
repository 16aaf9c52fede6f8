// From the clients to the server.
#include <cmath>
#include <utility>

#include "core/interrupt.h"
#include "data/elements.h"
#include "distribute/messages.h"
#include "federated/value_impl.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"

namespace tideflow::federated {
namespace {

/// Calls `visit` for each client that this process holds and that was not dropped.
void for_own_clients(const Value::Impl& layout,
                     const std::function<void(std::size_t position)>& visit) {
  const cpu::Range own = positions_of_worker(layout.clients.size(), layout.job);
  for (std::int64_t position = own.begin; position < own.end; ++position) {
    poll_interrupt();
    if (!layout.failures.contains(position)) visit(position);
  }
}

/// A weighted sum of nests, which can be handed from one worker to the next.
class RunningSum {
 public:
  RunningSum(std::string_view op, bool is_weighted) : op_(op), is_weighted_(is_weighted) {}

  void add(const Nest& value, double weight) {
    const Nest terms = data::as_element(value);
    const auto widened = [&](const Tensor& x) {
      if (x.dtype() == DType::string) throw DTypeError("strings cannot be added.");
      return is_weighted_ ? cast(x, float64) * weight
                          : cast(x, is_floating(x.dtype()) ? float64 : int64);
    };
    weight_ += weight;
    if (std::exchange(is_empty_, false)) {
      dtypes_ = terms.map(empty_like);
      total_ = terms.map(widened);
      return;
    }
    dtypes_ =
        data::combine_tensors(op_, dtypes_, terms, [](const Tensor& like, const Tensor& term) {
          return breadth(term.dtype()) > breadth(like.dtype()) ? empty_like(term) : like;
        });
    // The containers of a client's own nest know the host's types, which do not travel.
    total_ =
        data::combine_tensors(op_, terms, total_, [&](const Tensor& term, const Tensor& total) {
          if (term.shape() == total.shape()) {
            const Tensor wide = widened(term);
            return wide.dtype() == total.dtype() ? total + wide
                                                 : cast(total, float64) + cast(wide, float64);
          }
          throw ShapeError(
              fmt::format("it has {} where those before it have {}.", term.shape(), total.shape()));
        });
  }

  void hand_on(distribute::Job& job, int from) {
    const Nest own = Nest::list({Nest::of(is_empty_), Nest::of(weight_), total_, dtypes_});
    const Arrays said =
        job.broadcast("adding up its clients",
                      from == job.rank() ? distribute::nest_as_arrays(own) : Arrays(), from);
    const Nest state = distribute::in_containers_of(own, distribute::nest_from_arrays(said));
    is_empty_ = std::get<bool>(state.at(0).static_value());
    weight_ = std::get<double>(state.at(1).static_value());
    total_ = state.at(2);
    dtypes_ = state.at(3);
  }

  Nest result() const {
    if (is_weighted_ && weight_ == 0) fail<ValueError>(op_, "the weights of all clients are 0.");
    return data::combine_tensors(
        op_, total_, dtypes_, [&](const Tensor& total, const Tensor& like) {
          if (is_weighted_)
            return cast(total / weight_, is_floating(like.dtype()) ? like.dtype() : float32);
          return like.dtype() == boolean || like.dtype() == uint8 ? total
                                                                  : cast(total, like.dtype());
        });
  }

 private:
  static Tensor empty_like(const Tensor& x) { return Tensor(Array({{0}, x.dtype()})); }
  /// One client may well return `0` where the others return floats.
  static std::size_t breadth(DType dtype) { return size_of(dtype) + (is_floating(dtype) ? 8 : 0); }

  std::string_view op_;
  bool is_weighted_;
  bool is_empty_ = true;
  double weight_ = 0;
  Nest total_;
  /// Empty tensors of the broadest dtypes that the clients gave.
  Nest dtypes_;
};

double weight_in(const Nest& given) {
  const Nest weight = data::as_element(given);
  if (weight.kind() != Nest::Kind::tensor || weight.tensor().rank() != 0) {
    throw ShapeError(fmt::format("its weight must be a scalar, but is {}.", to_string(given)));
  }
  const auto number = cast(weight.tensor(), float64).item<double>();
  if (number >= 0 && std::isfinite(number)) return number;
  throw ValueError(fmt::format("its weight cannot be {}.", number));
}

Value add_up(std::string_view op, const Value& values, const std::optional<Value>& weights,
             bool divides) {
  const EagerScope eager;
  const Value::Impl layout =
      joint_layout(op, weights ? std::vector{values, *weights} : std::vector{values});
  if (layout.failures.size() == layout.clients.size())
    fail<ValueError>(op, "every client has been dropped.");
  RunningSum sum(op, divides);
  const auto add_own = [&] {
    for_own_clients(layout, [&](std::size_t position) {
      composed(fmt::format("{}, client {}", op, layout.clients[position]), [&] {
        sum.add(values.impl().read(position),
                weights ? weight_in(weights->impl().read(position)) : 1);
      });
    });
  };
  if (layout.job == nullptr) add_own();
  for (int worker = 0; layout.job != nullptr && worker < layout.job->size(); ++worker) {
    if (worker == layout.job->rank()) distribute::reporting_failure(layout.job, add_own);
    sum.hand_on(*layout.job, worker);
  }
  return at_server(sum.result());
}

}  // namespace

Value sum(const Value& values) { return add_up("federated.sum", values, std::nullopt, false); }

Value mean(const Value& values, const std::optional<Value>& weights) {
  return add_up("federated.mean", values, weights, true);
}

Value collect(const Value& values) {
  const Value::Impl layout = joint_layout("federated.collect", {values});
  std::vector<Nest> own;
  for_own_clients(layout,
                  [&](std::size_t position) { own.push_back(values.impl().read(position)); });
  if (layout.job == nullptr) return at_server(Nest::list(std::move(own)));

  const Arrays message = distribute::reporting_failure(
      layout.job, [&] { return distribute::nest_as_arrays(Nest::list(own)); });
  std::vector<Nest> all;
  for (const Arrays& said : layout.job->exchange("collecting its clients", message)) {
    const Nest plain = distribute::nest_from_arrays(said);
    for (const Nest& item : plain.items())
      all.push_back(own.empty() ? item : distribute::in_containers_of(own[0], item));
  }
  return at_server(Nest::list(std::move(all)));
}

}  // namespace tideflow::federated
