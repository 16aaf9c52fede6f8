"""What optimizers do beyond their formulas, which the differential tests check."""

import gc
import json
import weakref

import pytest
from support import assert_close

import tideflow as tf
from tideflow.keras import optimizers
from tideflow.keras.optimizers import schedules


class Momentum(optimizers.Optimizer):
    def build(self, variables):
        super().build(variables)
        self.speeds = [self.add_variable_from_reference(v, "speed", "ones") for v in variables]

    def update_step(self, gradient, variable, learning_rate):
        speed = self.speeds[self._get_variable_index(variable)]
        self.assign(speed, 0.5 * speed + gradient)
        self.assign_sub(variable, learning_rate * speed)


MAKERS = [
    lambda: optimizers.Adagrad(0.1),
    lambda: optimizers.Nadam(0.1, use_ema=True, ema_overwrite_frequency=2),
    lambda: optimizers.RMSprop(0.1, momentum=0.5, centered=True, gradient_accumulation_steps=2),
    lambda: optimizers.Adam(schedules.ExponentialDecay(0.1, 1, 0.5)),
    lambda: Momentum(0.1),
]


@pytest.mark.parametrize("make", MAKERS)
def test_a_run_that_is_restored_before_its_first_step_goes_on_exactly(make, tmp_path):
    def start():
        w, optimizer = tf.Variable([1.0, 2.0]), make()
        ema = tf.train.ExponentialMovingAverage(0.5, optimizer.iterations)

        @tf.function
        def step():
            optimizer.apply([w * w], [w])
            ema.apply([w])
            return tf.stack([w, ema.average(w)])

        return tf.train.Checkpoint(w=w, optimizer=optimizer, ema=ema), step

    checkpoint, step = start()
    for _ in range(3):
        step()
    path = checkpoint.save(tmp_path / "run")
    restored, resumed = start()
    restored.restore(path).assert_consumed()
    for _ in range(3):
        assert resumed().numpy().tolist() == step().numpy().tolist()


def test_averages_that_were_not_saved_are_reported_and_not_zeroed():
    w, ema = tf.Variable(3.0), tf.train.ExponentialMovingAverage(0.5)
    checkpoint = tf.train.Checkpoint(w=w, ema=ema)
    early = checkpoint.state_dict()
    ema.apply([w])
    with pytest.raises(ValueError, match=r"missing.*ema/slots/average/w"):
        checkpoint.load_state_dict(early)
    assert ema.average(w) == 3


def test_a_variable_or_a_function_as_the_rate():
    rate = tf.Variable(1.0)
    for given in (rate, lambda: rate * 1):
        w, optimizer = tf.Variable(0.0), optimizers.SGD(given)
        step = tf.function(lambda w=w, optimizer=optimizer: optimizer.apply([1.0], [w]))
        for value in (1.0, 0.25):
            rate.assign(value)
            step()
        assert w == -1.25
        assert optimizer.learning_rate == 0.25


def test_a_schedule_may_replace_a_number_but_not_the_reverse():
    w, optimizer = tf.Variable(0.0), optimizers.SGD(1.0)
    tf.function(lambda: optimizer.apply([1.0], [w]))()
    with pytest.warns(UserWarning, match="compiled before"):
        optimizer.learning_rate = schedules.ExponentialDecay(1.0, 1, 0.5)
    optimizer.apply([1.0])
    assert_close([w, optimizer.learning_rate], [-1.5, 0.25])
    with pytest.raises(RuntimeError, match="schedule"):
        optimizer.learning_rate = 0.1


def test_a_stock_schedule_can_be_subclassed():
    class Floored(schedules.ExponentialDecay):
        def __call__(self, step):
            return tf.maximum(super().__call__(step), 0.4)

    w, optimizer = tf.Variable(0.0), optimizers.SGD(Floored(1.0, 1, 0.5))
    for _ in range(3):
        optimizer.apply([1.0], [w])
    assert_close(w, -1.9)


def test_a_config_survives_json():
    optimizer = optimizers.AdamW(schedules.CosineDecay(0.5, 10), 0.25, clipnorm=2, name="mine")
    copy = optimizers.get(json.loads(json.dumps(optimizers.serialize(optimizer))))
    assert (type(copy), copy.name, copy.weight_decay, copy.clipnorm) == (
        optimizers.AdamW,
        "mine",
        0.25,
        2,
    )
    assert copy.learning_rate == 0.5


def test_variables_come_in_the_order_of_keras():
    w, optimizer = tf.Variable([0.0], name="w"), optimizers.get("Adam")
    optimizer.build([w])
    names = [variable.name for variable in optimizer.variables]
    assert names == ["iterations", "learning_rate", "w/momentum", "w/velocity"]
    optimizer.set_weights([7, 0.5, [1.0], [2.0]])
    assert (optimizer.iterations, optimizer.learning_rate) == (7, 0.5)


def test_an_average_that_joins_late_starts_from_its_variable():
    early, late = tf.Variable(0.0), tf.Variable(8.0)
    optimizer = optimizers.SGD(1.0, use_ema=True, ema_momentum=0.5)
    optimizer.apply([1.0], [early])
    optimizer.apply([1.0, 2.0], [early, late])
    optimizer.finalize_variable_values([early, late])
    assert_close([early, late], [-1.5, 7])


def test_the_collector_frees_an_optimizer_whose_schedule_refers_to_it():
    class Curious(schedules.LearningRateSchedule):
        def __call__(self, step):
            return 0.5

    schedule = Curious()
    optimizer = schedule.optimizer = optimizers.SGD(schedule)
    assert optimizer.learning_rate == 0.5
    gone = weakref.ref(optimizer)
    del schedule, optimizer
    gc.collect()
    assert gone() is None


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: optimizers.get("lion"), "lion.*adam"),
        (lambda: optimizers.get(3), "3 is not an optimizer"),
        (lambda: optimizers.Adam(lr=0.1), "`lr`"),
        (lambda: optimizers.Adam(loss_scale_factor=8.0), "`loss_scale_factor`"),
        (lambda: optimizers.Adam("fast"), "`learning_rate`"),
        (lambda: optimizers.Adam(tf.Variable([0.1, 0.2])), "learning_rate.*scalar"),
        (lambda: optimizers.Adam(lambda: [0.1, 0.2]).learning_rate, "scalar"),
        (lambda: optimizers.Adam(gradient_accumulation_steps=1), "gradient_accumulation_steps"),
        (lambda: optimizers.AdamW(weight_decay=None), "`weight_decay`"),
        (lambda: optimizers.AdamW().exclude_from_weight_decay(var_names=["("]), "expression"),
        (lambda: optimizers.RMSprop(rho=2), "rho"),
        (lambda: schedules.ExponentialDecay(0.1, 0, 0.5), "decay_steps"),
        (lambda: schedules.PiecewiseConstantDecay([1], [0.1]), "2 values"),
        (lambda: schedules.PiecewiseConstantDecay([2, 1], [3, 2, 1]), "rising"),
        (lambda: tf.train.ExponentialMovingAverage(1.5), "decay"),
        (lambda: tf.train.ExponentialMovingAverage(0.5).apply([tf.Variable(1)]), "int32"),
    ],
)
def test_bad_arguments_are_named(make, words):
    with pytest.raises(ValueError, match=words):
        make()


def test_options_that_would_do_nothing_say_so():
    with pytest.warns(UserWarning, match="zero_debias"):
        tf.train.ExponentialMovingAverage(0.5, zero_debias=True)
    with pytest.warns(UserWarning, match="warmup_target"):
        schedules.CosineDecay(0.1, 10, warmup_steps=3)


def test_an_overridden_apply_is_never_passed_over():
    class Doubling(Momentum):
        def apply(self, grads, trainable_variables=None):
            return super().apply([2 * gradient for gradient in grads], trainable_variables)

    w = tf.Variable(0.0)
    Doubling(1.0).apply_gradients([(tf.constant(1.0), w)])
    assert w == -2.5
    model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
    model.compile(Doubling(1.0), "mse")
    with pytest.raises(tf.errors.FailedPreconditionError, match="`apply` of Doubling"):
        model.train_on_batch(tf.ones([1, 1]), tf.ones([1, 1]))
