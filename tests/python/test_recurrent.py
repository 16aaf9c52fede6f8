"""Keras's recurrent layers, and cells written in Python."""

import collections
import gc
import weakref

import numpy as np
import pytest
from support import assert_close, floats

import tideflow as tf

layers = tf.keras.layers


def in_each_mode(function, x):
    """The result eagerly, compiled, and compiled for any batch size and length."""
    loose = tf.TensorSpec([None, None, *x.shape[2:]], x.dtype)
    x = tf.constant(x)
    return [function(x), tf.function(function)(x), tf.function(function, [loose])(x)]


def row(*values):
    return np.float32(values).reshape(1, -1, 1)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


class RunningSum(layers.Layer):
    state_size = 1

    def build(self, input_shape):
        self.seen_shape = list(input_shape)
        self.scale = self.add_weight((), "ones")

    def call(self, x, totals):
        total = totals[0] + self.scale * x
        return total, [total]


Gates = collections.namedtuple("Gates", "input forget output")


class OpenLSTM(layers.Layer):
    def __init__(self, units, projection=None):
        super().__init__()
        self.state_size = [units, units]
        self.projection = projection or layers.Dense(4 * units)

    def call(self, x, states):
        i, f, g, o = tf.split(self.projection(tf.concat([x, states[0]], -1)), 4, -1)
        gates = Gates(tf.sigmoid(i), tf.sigmoid(f), tf.sigmoid(o))
        c = gates.forget * states[1] + gates.input * tf.tanh(g)
        h = gates.output * tf.tanh(c)
        return {"h": h, "gates": gates}, (h, c)


def test_lstm_equals_its_definition():
    x, w, u, b = floats(2, 5, 3), floats(3, 16, seed=1), floats(4, 16, seed=2), floats(16, seed=3)
    first = [floats(2, 4, seed=4), floats(2, 4, seed=5)]
    (h, c), outputs = first, []
    for t in range(5):
        i, f, g, o = np.split(x[:, t] @ w + h @ u + b, 4, -1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        outputs.append(h)

    lstm = layers.LSTM(4, return_sequences=True, return_state=True)
    lstm.build((None, None, 3))
    lstm.set_weights([w, u, b])
    for result in in_each_mode(lambda x: lstm(x, initial_state=first), x):
        assert_close(result, [np.stack(outputs, 1), h, c])
    assert_close(lstm.cell(x[:, 0], first)[0], outputs[0])
    assert (lstm.units, lstm.cell.state_size, lstm.name) == (4, [4, 4], "lstm")


@pytest.mark.parametrize(
    ("layer", "shapes"),
    [
        (lambda: layers.SimpleRNN(2, "relu", False), [(3, 2), (2, 2)]),
        (lambda: layers.GRU(2), [(3, 6), (2, 6), (2, 6)]),
        (lambda: layers.GRU(2, reset_after=False), [(3, 6), (2, 6), (6,)]),
        (lambda: layers.Bidirectional(layers.LSTM(2)), [(3, 8), (2, 8), (8,)] * 2),
        (
            lambda: layers.RNN([layers.SimpleRNNCell(2), layers.SimpleRNNCell(1)]),
            [(3, 2), (2, 2), (2,), (2, 1), (1, 1), (1,)],
        ),
    ],
)
def test_weights_have_keras_shapes_and_order(layer, shapes):
    built = layer()
    built.build((None, None, 3))
    assert [weight.shape for weight in built.get_weights()] == shapes


def test_a_users_cell_runs_both_ways_with_its_own_weights():
    both = layers.Bidirectional(layers.RNN(RunningSum(), return_sequences=True))
    for y in in_each_mode(both, row(1, 2, 3)):
        assert_close(y, [[[1, 6], [3, 5], [6, 3]]])
    assert both.forward_layer.cell.seen_shape == [1, 1]
    assert set(both.named_variables()) == {"forward_layer/cell/scale", "backward_layer/cell/scale"}
    both.backward_layer.cell.scale.assign(10)
    assert_close(both(row(1, 2, 3)), [[[1, 60], [3, 50], [6, 30]]])


@pytest.mark.parametrize("position", [0, 1, 3])
def test_padding_changes_nothing(position):
    model = tf.keras.Sequential(
        [layers.Masking(-1), layers.Bidirectional(layers.RNN(RunningSum(), return_sequences=True))]
    )
    padded = np.insert(row(1, 2, 3), position, -1, axis=1)
    for y in in_each_mode(model, padded):
        assert_close(y, np.insert([[[1, 6], [3, 5], [6, 3]]], position, 0, axis=1))


def test_cloning_renews_the_layers_that_a_cell_was_given():
    class Scaled(layers.RNN):
        def __init__(self, cell, factor):
            super().__init__(cell)
            self.factor = factor

        def call(self, sequences, mask=None):
            return super().call(sequences, mask=mask)["h"] * self.factor

    cell = layers.DropoutWrapper(OpenLSTM(2, layers.Dense(8, "tanh")), 0.5)
    both = layers.Bidirectional(Scaled([layers.GRUCell(3, dropout=0.1), cell], 2), None)
    assert [y.shape for y in both(floats(1, 4, 5))] == [(1, 2), (1, 2)]
    assert len(both.weights) == 10
    assert both.backward_layer.go_backwards
    assert both.backward_layer.cell.cells[1].cell.projection.activation is tf.keras.activations.tanh


def test_a_users_cell_equals_the_stock_one_and_emits_its_gates():
    x, mask = floats(2, 4, 3), np.array([[1, 0, 1, 1], [1, 1, 0, 0]], bool)
    stock, own = (
        layers.RNN([layers.GRUCell(3), top], return_sequences=True, go_backwards=True)
        for top in (layers.LSTMCell(2), OpenLSTM(2))
    )
    expected = stock(x, mask=mask)
    own.build(x.shape)
    *below, w, u, b = stock.get_weights()
    own.set_weights([*below, np.concatenate([w, u]), b])
    for result in in_each_mode(lambda x: own(x, mask=mask), x):
        assert_close(result["h"], expected)
        assert result["gates"].forget.shape == (2, 4, 2)


def test_inputs_and_states_may_be_nested():
    class Outer(layers.Layer):
        def __init__(self):
            super().__init__()
            self.state_size = {"sum": tf.TensorShape([2, 3]), "count": 1}

        def call(self, inputs, state):
            total = state["sum"] + inputs["a"][:, :, None] * inputs["b"][:, None]
            return total, {"count": state["count"] + 1, "sum": total}

    a, b = floats(4, 5, 2), floats(4, 5, 3, seed=1)
    total, state = tf.function(layers.RNN(Outer(), return_state=True))({"a": a, "b": b})
    assert_close(total, np.einsum("bti,btj->bij", a, b))
    assert_close(state["count"], np.full((4, 1), 5))


def test_a_cell_may_choose_its_first_state_and_see_training():
    class Counter(layers.GRUCell):
        def get_initial_state(self, batch_size=None):
            return [tf.ones([batch_size, 1])]

        def call(self, x, count, training=False):
            return count[0], count[0] + (10 if training else 1)

    rnn = layers.RNN(Counter(1), return_sequences=True)
    for y in in_each_mode(lambda x: rnn(x, training=True), row(0, 0, 0)):
        assert_close(y, row(1, 11, 21))
    assert_close(rnn(row(0, 0, 0)), row(1, 2, 3))


def test_stateful_layers_and_users_cells_restore_before_they_are_built():
    rnn, restored = (layers.RNN(RunningSum(), stateful=True) for _ in range(2))
    step = tf.function(rnn)
    assert_close([step(row(1, 2)), step(row(3, 4))], [[[3]], [[10]]])
    rnn.cell.scale.assign(2)
    assert set(rnn.state_dict()) == {"cell/scale", "states/0"}
    restored.load_state_dict(rnn.state_dict())
    assert_close(restored(row(5)), [[20]])
    rnn.reset_states()
    assert_close(rnn.states[0], [[0]])


def test_a_stock_cell_inside_a_users_keeps_its_dropout_mask():
    class Wrapper(layers.Layer):
        state_size = 8

        def build(self, _input_shape):
            self.inner = layers.SimpleRNNCell(8, None, recurrent_initializer="zeros", dropout=0.5)

        def call(self, x, states):
            return self.inner(x, states)

    tf.random.set_seed(1)
    rnn = layers.RNN(Wrapper(), return_sequences=True)
    for y in in_each_mode(lambda x: rnn(x, training=True), np.ones((2, 3, 8), np.float32)):
        assert_close(y[:, 0], y[:, 2])
        assert not np.allclose(y[0], y[1])


def test_feed_back():
    outputs, state = tf.function(tf.nn.feed_back)(
        RunningSum(), tf.ones([1, 1]), 3, [tf.ones([1, 1])], next_input=lambda y: y * 10
    )
    assert_close([outputs[:, 0, 0], state], [[2, 22, 242], [[242]]])


def test_stacking_a_cell_twice_warns_once():
    cell = RunningSum()
    with pytest.warns(Warning, match="stacked twice") as warned:
        twice = layers.RNN([cell, cell])
    assert len(warned) == 1
    assert_close(twice(row(1, 2)), [[4]])


def test_two_stacked_mdlstm_layers_train():
    tf.random.set_seed(1)
    model = tf.keras.Sequential([layers.MDLSTM(20, window=2), layers.MDLSTM(25, window=2)])
    images, optimizer = tf.constant(floats(20, 36, 90, 1)), tf.keras.optimizers.Adam(0.01)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            y = model(images)
            loss = tf.reduce_mean(tf.square(y - 0.2))
        assert y.shape == (20, 9, 23, 25)
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
        return loss

    losses = [float(step()) for _ in range(5)]
    assert losses[-1] < losses[0] / 2


def test_orthogonal():
    matrix = tf.keras.initializers.Orthogonal(gain=2, seed=1)((70, 50)).numpy()
    assert_close(matrix.T @ matrix, 4 * np.eye(50))


def test_a_cell_that_refers_to_its_layer_is_collected():
    cell = RunningSum()
    cell.owner = layers.RNN([layers.DropoutWrapper(cell)], stateful=True)
    cell.owner(row(1))
    reference = weakref.ref(cell)
    del cell
    gc.collect()
    assert reference() is None


class Forgetful(RunningSum):
    def call(self, x, states):
        return x


class Growing(RunningSum):
    def call(self, x, states):
        return x, [tf.concat([x, x], -1)]


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: layers.RNN(layers.Dense(2)), "state_size"),
        (lambda: layers.RNN("lstm"), "must be a `keras.layers.Layer`"),
        (lambda: layers.RNN([]), "at least one"),
        (lambda: layers.RNN(Forgetful())(row(1)), "output and its next states"),
        (lambda: layers.RNN(Growing())(row(1, 2)), r"\[1, 2\]"),
        (lambda: layers.LSTM(2, recurrent_regularizer="l3"), "recurrent_regularizer"),
        (lambda: layers.LSTM(2, reset_after=True), "reset_after"),
        (lambda: layers.LSTM(2, stateful=True).build((None, 3, 4)), "known batch size"),
        (lambda: in_each_mode(layers.GRU(2, unroll=True), row(1)), "known number of steps"),
        (lambda: layers.GRU(2)(row(1)[:, :0]), "no last output"),
        (lambda: tf.nn.feed_back(layers.GRUCell(2), tf.ones([1, 3]), 2), "next_input"),
        (lambda: layers.Bidirectional(layers.GRU(2), "max"), "concat.*sum"),
        (lambda: layers.Bidirectional(layers.Dense(2)), "wraps an RNN"),
    ],
)
def test_errors_name_the_cause(action, words):
    with pytest.raises((ValueError, TypeError), match=words):
        action()
