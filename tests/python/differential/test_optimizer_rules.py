"""Optimizers, schedules and moving averages against Keras and TensorFlow."""

import numpy as np
import pytest
from reference import agree, stock_names

import tideflow

RANDOM = np.random.default_rng(0)
START = [RANDOM.normal(size=shape).astype("float32") for shape in [(3, 2), (2,)]]
GRADIENTS = [[RANDOM.normal(size=w.shape).astype("float32") for w in START] for _ in range(6)]


def descend(tf, optimizer, prepare=None):
    """The weights after each step. Tideflow's optimizer comes from its config, and is compiled."""
    layer = tf.keras.layers.Dense(2, bias_constraint=tf.keras.constraints.MaxNorm(1.0))
    layer.build((None, 3))
    layer.set_weights(START)
    weights = layer.trainable_weights
    if tf is tideflow:
        optimizer = tf.keras.optimizers.deserialize(tf.keras.optimizers.serialize(optimizer))
    if prepare:
        prepare(optimizer, weights)

    def step(gradients):
        optimizer.apply(gradients, weights)

    later = tf.function(step) if tf is tideflow else step
    seen = []
    for i, gradients in enumerate(GRADIENTS):
        (later if i else step)([tf.constant(gradient) for gradient in gradients])
        seen.append([layer.get_weights(), float(optimizer.learning_rate.numpy())])
    optimizer.finalize_variable_values(weights)
    return seen, layer.get_weights(), int(optimizer.iterations.numpy())


RULES = ["SGD", "Adam", "AdamW", "RMSprop", "Adagrad", "Adadelta", "Adamax", "Nadam"]
OPTIONS = [
    *((name, {}) for name in RULES),
    ("SGD", {"momentum": 0.9}),
    ("SGD", {"momentum": 0.8, "nesterov": True, "weight_decay": 0.1}),
    ("SGD", {"clipnorm": 0.5}),
    ("SGD", {"clipvalue": 0.5}),
    ("SGD", {"global_clipnorm": 0.5}),
    ("SGD", {"use_ema": True, "ema_momentum": 0.7}),
    ("SGD", {"use_ema": True, "ema_momentum": 0.7, "ema_overwrite_frequency": 4}),
    ("Adam", {"beta_1": 0.5, "beta_2": 0.6, "epsilon": 0.1, "amsgrad": True}),
    ("Adam", {"gradient_accumulation_steps": 2, "clipnorm": 0.5, "weight_decay": 0.1}),
    ("AdamW", {"weight_decay": 0.3, "beta_1": 0.5}),
    ("RMSprop", {"rho": 0.5, "momentum": 0.6, "epsilon": 0.1}),
    ("RMSprop", {"centered": True}),
    ("Adagrad", {"initial_accumulator_value": 2.0, "epsilon": 0.1}),
    ("Adadelta", {"rho": 0.5, "epsilon": 0.1}),
    ("Adamax", {"beta_1": 0.5, "beta_2": 0.6, "epsilon": 0.1}),
    ("Nadam", {"beta_1": 0.5, "beta_2": 0.6, "epsilon": 0.1}),
    ("Nadam", {"gradient_accumulation_steps": 3, "use_ema": True, "ema_momentum": 0.5}),
]


@pytest.mark.parametrize(("name", "options"), OPTIONS)
def test_steps(name, options):
    agree(lambda tf: descend(tf, getattr(tf.keras.optimizers, name)(0.1, **options)))


@pytest.mark.parametrize("name", RULES)
def test_defaults_by_name(name):
    def program(tf):
        config = tf.keras.optimizers.get(name.lower()).get_config()
        return {key: value for key, value in config.items() if key != "name"}

    agree(program, tolerance=1e-9)


@pytest.mark.parametrize("by_name", [False, True])
def test_exclude_from_weight_decay(by_name):
    def prepare(optimizer, weights):
        optimizer.exclude_from_weight_decay(*((None, ["^ker"]) if by_name else (weights[:1],)))

    agree(lambda tf: descend(tf, tf.keras.optimizers.AdamW(0.1, 0.5), prepare))


SCHEDULES = [
    ("ExponentialDecay", (0.1, 3, 0.5)),
    ("ExponentialDecay", (0.1, 3, 0.5, True)),
    ("InverseTimeDecay", (0.1, 3, 0.5)),
    ("InverseTimeDecay", (0.1, 3, 0.5, True)),
    ("PiecewiseConstantDecay", ([2, 9], [0.3, 0.2, 0.1])),
    ("PolynomialDecay", (0.1, 7)),
    ("PolynomialDecay", (0.1, 7, 0.01, 0.5, True)),
    ("CosineDecay", (0.1, 7)),
    ("CosineDecay", (0.01, 7, 0.2, "warm", 0.1, 4)),
    ("CosineDecayRestarts", (0.1, 3)),
    ("CosineDecayRestarts", (0.1, 4, 1.0, 0.5, 0.1)),
]


def test_no_optimizer_or_schedule_is_left_out():
    optimizers = tideflow.keras.optimizers
    schedules = stock_names(optimizers.schedules, optimizers.schedules.LearningRateSchedule)
    assert stock_names(optimizers, optimizers.Optimizer) == set(RULES)
    assert schedules == {name for name, _ in SCHEDULES}


@pytest.mark.parametrize(("name", "arguments"), SCHEDULES)
def test_schedule(name, arguments):
    def program(tf):
        schedule = getattr(tf.keras.optimizers.schedules, name)(*arguments)
        return [schedule(step) for step in range(24)], descend(
            tf, tf.keras.optimizers.SGD(schedule)
        )

    agree(program)


def test_a_schedule_counts_the_steps_that_only_accumulate():
    def program(tf):
        schedule = tf.keras.optimizers.schedules.ExponentialDecay(0.1, 1, 0.5)
        return descend(tf, tf.keras.optimizers.SGD(schedule, gradient_accumulation_steps=2))

    agree(program)


def test_subclasses_in_the_style_of_keras():
    def program(tf):
        class Warm(tf.keras.optimizers.schedules.LearningRateSchedule):
            def __init__(self, steps):
                self.steps, self.name = steps, "warm"

            def __call__(self, step):
                return 0.1 * tf.minimum((tf.cast(step, "float32") + 1) / self.steps, 1.0)

            def get_config(self):
                return {"steps": self.steps}

        class Signed(tf.keras.optimizers.Optimizer):
            def __init__(self, learning_rate, beta=0.5, **kwargs):
                super().__init__(learning_rate=learning_rate, **kwargs)
                self.beta = beta

            def build(self, variables):
                if self.built:
                    return
                super().build(variables)
                self.means = [self.add_variable_from_reference(v, "mean") for v in variables]
                self.scales = self.add_optimizer_variables(variables, "scale", "ones")

            def update_step(self, gradient, variable, learning_rate):
                index = self._get_variable_index(variable)
                mean, scale = self.means[index], self.scales[index]
                self.assign(mean, self.beta * mean + gradient)
                self.assign_add(scale, tf.abs(gradient))
                self.assign_sub(variable, learning_rate * tf.sign(mean) / scale)

            def get_config(self):
                return {**super().get_config(), "beta": self.beta}

        return descend(tf, Signed(Warm(4), beta=0.8, weight_decay=0.1))

    agree(program)


@pytest.mark.parametrize("counted", [False, True])
def test_moving_average(counted):
    def program(tf):
        w, count = tf.Variable([1.0, -2.0]), tf.Variable(0)
        ema = tf.train.ExponentialMovingAverage(0.3, count if counted else None)

        def step():
            ema.apply([w])
            w.assign_add([1.0, 3.0])
            count.assign_add(1)
            return tf.identity(ema.average(w))

        before = ema.average(w)
        compiled = tf.function(step)
        return before, [compiled() for _ in range(6)]

    agree(program)
