"""Models and functions as ONNX files, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_runs import assert_reproduces, open_session, run_session
from support import assert_close, floats

import tideflow as tf
from tideflow import keras

layers = keras.layers
TOKENS = [np.int32([[1, 2, 0, 0], [3, 4, 5, 1], [0, 0, 0, 0]])], [np.int32([[0, 2, 3, 1, 0, 5]])]


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def stirred(model):
    """With no weight left at 0 or 1, where a mistake could hide."""
    for seed, weight in enumerate(model.weights):
        noise = floats(*weight.shape, seed=seed)
        weight.assign(weight + 0.1 * (np.abs(noise) if "variance" in weight.name else noise))
    return model


def ports(session):
    return [(value.name, value.shape) for value in session.get_inputs() + session.get_outputs()]


def cnn():
    return keras.Sequential(
        [
            keras.Input((None, None, 3), name="image"),
            layers.Rescaling(0.5),
            layers.Conv2D(8, 3, padding="same", activation="relu"),
            layers.BatchNormalization(),
            layers.MaxPooling2D(),
            layers.SeparableConv2D(8, 3, strides=2, padding="same", activation="gelu"),
            layers.UpSampling2D(interpolation="bilinear"),
            layers.ZeroPadding2D(),
            layers.Conv2DTranspose(4, 3, strides=2, padding="same"),
            layers.GlobalAveragePooling2D(),
            layers.Dropout(0.5),
            layers.Dense(5, activation="softmax"),
        ]
    )


def test_a_cnn_for_any_batch_and_image_size(path):
    model = stirred(cnn())
    model.export(path, format="onnx")
    print(assert_reproduces(path, model, [floats(4, 28, 28, 3)], [floats(1, 9, 14, 3)]))
    weights = {w.name: onnx.numpy_helper.to_array(w) for w in onnx.load(path).graph.initializer}
    for key, value in model.state_dict().items():
        np.testing.assert_array_equal(weights[key], value)


class GatedCell(layers.Layer):
    state_size = (8, 8)

    def __init__(self):
        super().__init__()
        self.gates = layers.Dense(16)
        self.norm = layers.LayerNormalization()

    def call(self, x, states):
        gate, value = tf.split(self.gates(tf.concat([x, states[0]], -1)), 2, -1)
        memory = tf.sigmoid(gate) * states[1] + tf.tanh(value)
        output = self.norm(memory)
        return output, [tf.tanh(output), memory]


def test_a_custom_cell_stays_one_loop(path):
    model = keras.Sequential([layers.RNN(GatedCell(), return_sequences=True), layers.Dense(2)])
    model(floats(2, 5, 3))
    stirred(model).export(path)
    print(assert_reproduces(path, model, [floats(4, 50, 3)], [floats(1, 1, 3)]))
    assert [node.op_type for node in onnx.load(path).graph.node].count("Loop") == 1


SEQUENCE_LAYERS = {
    "lstm": lambda x: layers.LSTM(4, return_sequences=True, return_state=True)(x),
    "gru": lambda x: layers.GRU(4, go_backwards=True)(x),
    "bidirectional": lambda x: layers.Bidirectional(layers.LSTM(4, return_sequences=True))(x),
    "stacked": lambda x: layers.RNN([layers.GRUCell(3), layers.SimpleRNNCell(2)])(x),
    "multi-head": lambda x: layers.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True),
    "attention": lambda x: layers.GlobalAveragePooling1D()(layers.AdditiveAttention()([x, x])),
    "distributed": lambda x: layers.TimeDistributed(layers.Dense(2))(x),
}


@pytest.mark.parametrize("name", SEQUENCE_LAYERS)
def test_masked_sequences(path, name):
    tokens = keras.Input((None,), dtype="int32")
    model = keras.Model(
        tokens, SEQUENCE_LAYERS[name](layers.Embedding(6, 4, mask_zero=True)(tokens))
    )
    stirred(model).export(path)
    print(assert_reproduces(path, model, *TOKENS))


def test_names_and_sizes(path):
    a, b = keras.Input((2,), name="a"), keras.Input((None, 2), name="b")
    outputs = [layers.Dense(1, name="score")(a), layers.GRU(3, name="code")(b)]
    model = keras.Model([a, b], outputs)
    model.export(path)
    assert ports(open_session(path)) == [
        ("a", ["a_dim0", 2]),
        ("b", ["b_dim0", "b_dim1", 2]),
        ("score", ["a_dim0", 1]),
        ("code", [None, 3]),
    ]
    model.export(path, input_signature=[[tf.TensorSpec([1, 2], name="u"), floats(1, 7, 2)]])
    assert ports(open_session(path))[:2] == [("u", [1, 2]), ("b", [1, 7, 2])]

    def function(x, more):
        return {"z": x - more["p"], "y": more["q"]}

    specs = [tf.TensorSpec([]), {"q": tf.TensorSpec([1], name="own"), "p": tf.TensorSpec([2])}]
    tf.onnx.export(function, path, specs)
    expected = [("x", []), ("own", [1]), ("p", [2]), ("z", [2]), ("y", [1])]
    assert ports(open_session(path)) == expected
    with pytest.raises(ValueError, match="1 names for 2 outputs"):
        tf.onnx.export(function, path, specs, output_names=["one"])


class Scaler(tf.Module):
    def __init__(self):
        self.factor = tf.Variable(2.0)
        self.offset = tf.constant([1.0, 2.0])

    @tf.function(input_signature=[tf.TensorSpec([None, 2])])
    def scale(self, rows):
        return rows * self.factor + self.offset


def test_every_kind_of_function(path):
    module, x = Scaler(), floats(3, 2)
    module.factor.assign(3.0)
    tf.saved_model.save(module, path.with_suffix(".safetensors"))
    loaded = tf.saved_model.load(path.with_suffix(".safetensors"))
    concrete = tf.function(lambda rows, by: module.scale(rows * by)).get_concrete_function(
        tf.TensorSpec([None, 2]), 1.0
    )
    for function in (loaded.scale, concrete, module.scale):
        tf.onnx.export(function, path)
        assert_close(run_session(open_session(path), x), [x * 3 + [1, 2]])
    assert ports(open_session(path))[0] == ("rows", ["rows_dim0", 2])
    halved = tf.function(lambda x, by: x / by)
    with pytest.raises(RuntimeError, match="0 traces, so it needs an input_signature"):
        tf.onnx.export(halved, path)
    halved(x, by=2)
    tf.onnx.export(halved, path)
    assert_close(run_session(open_session(path), x), [x / 2])


def test_pythons_statements_become_loops_and_branches(path):
    def positive_sum(rows):
        tf.debugging.assert_less(rows, 100.0)
        total = tf.zeros([2])
        for row in rows:
            if row[0] > 0:
                total += row
        return total

    tf.onnx.export(positive_sum, path, [tf.TensorSpec([None, 2])])
    x = floats(9, 2)
    assert_close(run_session(open_session(path), x), [x[x[:, 0] > 0].sum(0)])

    class Summer(keras.Model):
        def call(self, rows):
            return positive_sum(rows)

    Summer().export(path, input_signature=[tf.TensorSpec([None, 2])])
    assert_close(run_session(open_session(path), x), [x[x[:, 0] > 0].sum(0)])
    with pytest.raises(ValueError, match="each input's rank"):
        tf.onnx.export(positive_sum, path, [tf.TensorSpec(None)])


def test_opsets(path):
    model = stirred(cnn())
    for version in (19, 21):
        model.export(path, opset_version=version)
        assert onnx.load(path).opset_import[0].version == version
        assert_reproduces(path, model, [floats(1, 8, 8, 3)])
    with pytest.raises(ValueError, match="from 18 to 21, but is 13"):
        model.export(path, opset_version=13)


@pytest.mark.parametrize("beam_width", [None, 3], ids=["greedy", "beam search"])
def test_decoding_with_attention(path, beam_width):
    seq2seq = tf.seq2seq
    words, encoder = layers.Embedding(6, 4), layers.GRU(4, return_sequences=True)
    cell = seq2seq.AttentionWrapper(layers.LSTMCell(4), seq2seq.LuongAttention(4))
    head = layers.Dense(6, kernel_initializer=keras.initializers.RandomNormal(stddev=20))

    def decode(tokens):
        state = cell.initial_state_for(encoder(words(tokens)))
        starts = tf.ones_like(tokens[:, 0])
        if beam_width is None:
            helper = seq2seq.GreedyEmbeddingHelper(words, starts, 2)
            decoder = seq2seq.BasicDecoder(cell, helper, state, head)
        else:
            decoder = seq2seq.BeamSearchDecoder(cell, words, starts, 2, state, beam_width, head)
        outputs, _, lengths = seq2seq.dynamic_decode(decoder, maximum_iterations=6)
        return outputs.predicted_ids if beam_width else outputs.sample_id, lengths

    tf.onnx.export(decode, path, [tf.TensorSpec([None, None], tf.int32)])
    assert_reproduces(path, decode, *TOKENS)


def test_a_loaded_model(path):
    model = keras.Sequential([layers.Embedding(6, 4, mask_zero=True), layers.LSTM(3)])
    model(*TOKENS[0])
    model.save(path.with_suffix(".safetensors"))
    keras.models.load_model(path.with_suffix(".safetensors")).export(path)
    assert_reproduces(path, model, *TOKENS)


def test_the_default_format_is_a_module_with_serve(tmp_path):
    model, x = cnn(), floats(2, 8, 8, 3)
    model.export(tmp_path / "served")
    served = tf.saved_model.load(tmp_path / "served")
    assert_close(served.serve(x), model(x))
    assert_close(served.signatures["serving_default"](x)["output_0"], model(x))
    with pytest.raises(ValueError, match="'openvino'"):
        model.export(tmp_path / "other", format="openvino")
    with pytest.raises(RuntimeError, match=r"inputs of .* are not known"):
        keras.Sequential([layers.Dense(1)]).export(tmp_path / "unbuilt.onnx")


REFUSED = {
    'cholesky in "net/part.*ONNX has nothing like it': layers.Lambda(
        lambda x: tf.map_fn(tf.linalg.cholesky, x), name="part"
    ),
    'assign_variable in "net/part.*keeps no state': layers.GRU(1, stateful=True, name="part"),
    'random_uniform in "net/part.*given seed': layers.Lambda(
        lambda x: x + tf.random.stateless_uniform([2], [1, 2]), name="part"
    ),
    'as_string in "net/part.*strings': layers.Lambda(tf.as_string, name="part"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_an_unsupported_op_is_named_and_no_file_is_left(path, message):
    model = keras.Sequential([keras.Input((2, 2), batch_size=1), REFUSED[message]], name="net")
    with pytest.raises(ValueError, match=message):
        model.export(path)
    assert list(path.parent.iterdir()) == []
