"""Checkpoints that TensorFlow, Keras 3 and tf-keras wrote."""

import os
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from reference import tensorflow
from support import assert_close, floats

import tideflow as tf

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import tf_keras

KERAS = {"keras 3": tensorflow.keras, "tf-keras": tf_keras}
in_both_keras = pytest.mark.parametrize("keras", KERAS.values(), ids=KERAS)
needs_data = pytest.mark.skipif(
    "TIDEFLOW_TEST_DATA" not in os.environ, reason="TIDEFLOW_TEST_DATA is not set"
)
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def save_named(prefix, values, slices=None):
    names = [name.split("#")[0] for name in values]
    tensorflow.raw_ops.SaveV2(
        prefix=str(prefix),
        tensor_names=names,
        shape_and_slices=slices or [""] * len(names),
        tensors=list(values.values()),
    )
    return str(prefix)


def assert_reads_as_tensorflow(prefix):
    theirs = tensorflow.train.load_checkpoint(prefix)
    assert tf.train.list_variables(prefix) == tensorflow.train.list_variables(prefix)
    for key, dtype in tf.train.load_checkpoint(prefix).get_variable_to_dtype_map().items():
        assert dtype.name == theirs.get_variable_to_dtype_map()[key].name
        ours = np.asarray(tf.train.load_variable(prefix, key), object)
        assert ours.tolist() == np.asarray(theirs.get_tensor(key), object).tolist()


@needs_data
@pytest.mark.parametrize("folder", ["checkpoint_tf1", "checkpoint_tf2"])
def test_published_checkpoints_with_snappy_blocks(folder):
    prefix = f"{os.environ['TIDEFLOW_TEST_DATA']}/{folder}/variables"
    assert_reads_as_tensorflow(prefix)
    restored = []
    for library in (tensorflow, tf):
        variables = {name: library.Variable(0.0, name=name) for name in "abc"}
        library.train.Checkpoint(**variables).restore(prefix).expect_partial()
        restored.append([float(variable.numpy()) for variable in variables.values()])
    assert restored[0] == restored[1] == [0.5, 2, 3]


@needs_data
def test_a_published_event_file(capfd):
    path = f"{os.environ['TIDEFLOW_TEST_DATA']}/events.out.tfevents.1599310762"
    events = map(tensorflow.compat.v1.Event.FromString, read_records(path))
    theirs = [
        (value.tag, event.step, float(tensorflow.make_ndarray(value.tensor)))
        for event in events
        for value in event.summary.value
    ]
    assert tf._core.saved_model.run_command(["scalars", path]) == 0
    rows = [line.split(",") for line in capfd.readouterr().out.splitlines()[1:]]
    ours = [(tag, int(step), float(np.float32(value))) for _, tag, step, value, _ in rows]
    # It has most points twice, and as in TensorBoard a step keeps one.
    assert (len(theirs), len(ours)) == (1202, 602)
    assert set(ours) == set(theirs)


def read_records(path):
    return tensorflow.data.TFRecordDataset(path).as_numpy_iterator()


def test_every_dtype_and_an_index_of_many_blocks(tmp_path):
    values = {
        "floats": floats(2, 3),
        "doubles": np.float64(1e-300),
        "ints": np.int32([-1, 2]),
        "longs": np.int64([[2**40]]),
        "bytes": np.uint8([255]),
        "bools": np.array([True, False]),
        "text": tensorflow.constant([[b"", b"a\0b"], ["é".encode(), b"x" * 300]]),
        "empty": floats(0, 3),
    }
    assert_reads_as_tensorflow(save_named(tmp_path / "few", values))
    many = {f"{index}/{'w' * 2000}": np.int32(index) for index in range(300)}
    reader = tf.train.load_checkpoint(save_named(tmp_path / "many", many))
    assert {key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()} == many


def test_narrow_dtypes_are_widened_and_others_refused_by_key(tmp_path):
    widened = {"float16": "float32", "bfloat16": "float32", "int8": "int32", "int16": "int32"}
    widened |= {"uint16": "int32", "uint32": "int64", "uint64": "int64"}
    numbers = {name: [0, 3, 100 if name[0] == "u" else -100] for name in widened}
    values = {name: tensorflow.constant(numbers[name], name) for name in widened}
    reader = tf.train.load_checkpoint(save_named(tmp_path / "c", values | {"z": np.complex64(1)}))
    for name, dtype in widened.items():
        assert (reader.get_tensor(name).dtype, list(reader.get_tensor(name))) == (
            dtype,
            numbers[name],
        )
    assert reader.has_tensor("z")
    with pytest.raises(TypeError, match=r'"z" in .* is of complex64'):
        reader.get_tensor("z")
    with pytest.raises(tf.errors.NotFoundError, match='no key "y"'):
        reader.get_tensor("y")


def test_shards_and_partitioned_variables(tmp_path):
    table = floats(9000, 3)
    text = np.array([b"a", b"bc", b"def"], object)
    parts = {"t#0": table[:70], "t#1": table[70:8500, :1], "s#0": text[:1]}
    first = save_named(tmp_path / "a", parts, ["9000 3 0,70:-", "9000 3 70,8430:0,1", "3 0,1"])
    parts = {"t#0": table[70:8500, 1:], "t#1": table[8500:], "s#0": text[1:]}
    second = save_named(tmp_path / "b", parts, ["9000 3 70,8430:1,2", "9000 3 8500,500:-", "3 1,2"])
    with pytest.raises(tf.errors.DataLossError, match='parts of "t" do not make up'):
        tf.train.load_variable(first, "t")

    prefix = str(tmp_path / "both")
    tensorflow.raw_ops.MergeV2Checkpoints(
        checkpoint_prefixes=[first, second], destination_prefix=prefix
    )
    np.testing.assert_array_equal(tf.train.load_variable(prefix, "t:0"), table)
    assert list(tf.train.load_variable(prefix, "s")) == list(text)
    os.remove(f"{prefix}.data-00001-of-00002")
    with pytest.raises(tf.errors.NotFoundError, match="data-00001-of-00002"):
        tf.train.load_variable(prefix, "t")


def test_a_folder_without_a_list_and_a_lost_index(tmp_path):
    save_named(tmp_path / "a", {"w": np.int32(3)})
    assert tf.train.load_variable(tmp_path, "w") == 3
    save_named(tmp_path / "b", {"w": np.int32(4)})
    with pytest.raises(tf.errors.NotFoundError, match="several checkpoints"):
        tf.train.load_checkpoint(tmp_path)
    (tmp_path / "b.index").unlink()
    with pytest.raises(tf.errors.NotFoundError, match=r"b\.index"):
        tf.train.load_checkpoint(tmp_path / "b")


@pytest.mark.parametrize("ending", ["index", "data-00000-of-00001"])
def test_a_cut_or_a_flipped_bit_is_named_and_nothing_is_loaded(tmp_path, ending):
    saved = tensorflow.train.Checkpoint(a=tensorflow.Variable(1.0), b=tensorflow.Variable([2, 3]))
    prefix = saved.write(str(tmp_path / "c"))
    file = Path(f"{prefix}.{ending}")
    whole = file.read_bytes()
    # The footer of an index has padding, which means nothing.
    padding = range(len(whole) - 43, len(whole) - 8) if ending == "index" else ()
    damaged = [whole[:size] for size in range(len(whole))]
    damaged += [
        whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]
        for at in range(len(whole))
        if at not in padding
    ]
    ours = tf.train.Checkpoint(a=tf.Variable(0.0), b=tf.Variable([0, 0]))
    for contents in damaged:
        file.unlink()
        file.write_bytes(contents)
        with pytest.raises(tf.errors.DataLossError, match=file.name):
            ours.restore(prefix)
    assert_close([ours.a, ours.b], [0, [0, 0]])


def test_other_formats_get_advice(tmp_path):
    tensorflow.raw_ops.Save(filename=str(tmp_path / "old"), tensor_names=["a"], data=[1.0])
    with pytest.raises(tf.errors.DataLossError, match=r"V1 format.*save it again"):
        tf.train.load_checkpoint(tmp_path / "old")

    module = tensorflow.Module()
    module.w = tensorflow.Variable(7.0)
    tensorflow.saved_model.save(module, str(tmp_path / "served"))
    ours = tf.train.Checkpoint(w=tf.Variable(0.0))
    for load in (tf.saved_model.load, tf.train.load_checkpoint, ours.restore):
        with pytest.raises(tf.errors.DataLossError, match=r"SavedModel.*variables/variables"):
            load(tmp_path / "served")
    prefix = tmp_path / "served/variables/variables"
    ours.restore(prefix).assert_consumed()
    assert ours.w.numpy() == 7
    with pytest.raises(ValueError, match="weights but no model"):
        tf.keras.models.load_model(prefix)


def module_tree(library, value):
    root, shared = library.Module(), library.Module()
    shared.w = library.Variable(value + 1)
    root.items = [library.Variable(value + 2), {"a/b.c": library.Variable(value + 3), "s": shared}]
    root.pair = (shared, library.Variable([f"text {value}"]))
    root._kernel = library.Variable(value + 4)
    shared.parent = root
    return root


@pytest.mark.parametrize("name", ["root", "net"])
def test_module_trees(tmp_path, name):
    saved = tensorflow.train.Checkpoint(**{name: module_tree(tensorflow, 10.0)})
    saved.save(str(tmp_path / "c"))
    ours = module_tree(tf, 0.0)
    checkpoint = tf.train.Checkpoint(**{name: ours})
    checkpoint.restore(saved.save(str(tmp_path / "c"))).assert_consumed()
    values = [ours.pair[0].w, ours.items[0], ours.items[1]["a/b.c"], ours._kernel]
    assert_close(values, [11, 12, 13, 14])
    assert (ours.pair[1].numpy()[0], checkpoint.save_counter) == (b"text 10.0", 2)


def test_a_misfit_changes_nothing_and_later_attributes_get_their_values(tmp_path):
    inner = tensorflow.train.Checkpoint(v=tensorflow.Variable([2.0]))
    prefix = tensorflow.train.Checkpoint(a=tensorflow.Variable(1.0), m=inner).write(f"{tmp_path}/c")
    ours = tf.train.Checkpoint(a=tf.Variable(0.0), m=tf.train.Checkpoint(v=tf.Variable([0.0, 0])))
    with pytest.raises(ValueError, match=r'"m/v" was saved as float32\[1\]'):
        ours.restore(prefix)
    assert ours.a.numpy() == 0

    ours.m = tf.Module()
    status = ours.restore(prefix)
    with pytest.raises(AssertionError, match='"m/v"'):
        status.assert_consumed()
    ours.m.v = tf.Variable([0.0])
    assert_close([ours.a, ours.m.v], [1, [2]])
    status.assert_consumed()


def test_tensorflow_1_names(tmp_path):
    prefix = save_named(tmp_path / "c", {"net/w": floats(2), "step": np.int32(5)})
    ours = tf.train.Checkpoint(a=tf.Variable([0.0, 0], name="net/w"), step=tf.Variable(0))
    ours.restore(prefix).assert_consumed()
    assert_close([ours.a, ours.step], [floats(2), 5])
    ours.b = tf.Variable([0.0, 0], name="net/w")
    with pytest.raises(ValueError, match='both named "net/w"'):
        ours.restore(prefix)


def sequential(keras):
    layers = keras.layers
    return keras.Sequential(
        [
            layers.Conv1D(3, 2),
            layers.DepthwiseConv1D(2),
            layers.ReLU(),
            layers.SeparableConv1D(3, 2),
            keras.Sequential([layers.Dropout(0.5), layers.LSTM(3), layers.BatchNormalization()]),
            layers.Dense(2),
        ]
    )


def functional(keras):
    layers = keras.layers
    inputs = keras.Input((5, 3))
    shared = layers.Dense(3)
    x = shared(shared(layers.Normalization()(inputs)) * 2) + layers.Dense(3)(inputs)
    x = layers.Bidirectional(layers.GRU(2, return_sequences=True))(x)
    x = layers.LayerNormalization()(layers.MultiHeadAttention(2, 2)(x, x))
    return keras.Model(inputs, layers.TimeDistributed(layers.Dense(2))(x))


def subclassed(keras):
    class Scale(keras.layers.Layer):
        def build(self, shape):
            self.factor = self.add_weight(name="scale", shape=shape[-1:])
            self.inner = keras.Sequential([keras.layers.ReLU(), keras.layers.Dense(2)])

        def call(self, x):
            return self.inner(x * self.factor)

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.words = keras.layers.Embedding(2, 3)
            self.scale = Scale()

        def call(self, x):
            return self.scale(self.words(x[:, :, 0] * 0 + 1) + x)

    return Net()


@in_both_keras
@pytest.mark.parametrize("make", [sequential, functional, subclassed])
def test_models_built_or_not(tmp_path, keras, make):
    x = floats(2, 5, 3)
    theirs = make(keras)
    theirs(x)
    for seed, weight in enumerate(theirs.weights):
        if len(weight.shape) > 0:
            weight.assign(np.abs(floats(*weight.shape, seed=seed)) * 0.5 + 0.1)
    for layer in theirs.layers:
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()
    prefix = tensorflow.train.Checkpoint(model=theirs).write(f"{tmp_path}/named")
    bare = tensorflow.train.Checkpoint(theirs).save(f"{tmp_path}/bare")

    unbuilt, built, loaded = make(tf.keras), make(tf.keras), make(tf.keras)
    built(x)
    for ours in (unbuilt, built):
        tf.train.Checkpoint(model=ours).restore(prefix).assert_consumed()
    loaded.load_weights(bare)
    assert_close([model(x) for model in (unbuilt, built, loaded)], [theirs(x).numpy()] * 3)


def test_branches_with_ops_are_not_swapped(tmp_path):
    def branches(keras):
        inputs = keras.Input((3,))
        first, second = (keras.layers.Dense(3, name=name)(inputs) for name in "ab")
        return keras.Model(inputs, keras.ops.selu(first) - (second * 2 + 1))

    theirs, ours, x = branches(tensorflow.keras), branches(tf.keras), floats(2, 3)
    prefix = tensorflow.train.Checkpoint(model=theirs).write(f"{tmp_path}/c")
    tf.train.Checkpoint(model=ours).restore(prefix).assert_consumed()
    assert_close(ours(x), theirs(x).numpy())


OPTIMIZERS = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9}),
    ("Adam", {"amsgrad": True}),
    ("RMSprop", {"momentum": 0.5, "centered": True}),
    ("Adagrad", {}),
    ("Adadelta", {}),
    ("Adamax", {}),
    ("Nadam", {}),
]
LAYOUTS = {name: keras.optimizers for name, keras in KERAS.items()}
LAYOUTS["legacy"] = tf_keras.optimizers.legacy
OPTIMIZER_CASES = [(layout, *case) for layout in LAYOUTS for case in OPTIMIZERS]
# The legacy Nadam has another schedule for its momentum, of which a restore warns.
OPTIMIZER_CASES.remove(("legacy", "Nadam", {}))
OPTIMIZER_CASES += [
    ("tf-keras", "AdamW", {"use_ema": True, "ema_overwrite_frequency": 4}),
    ("keras 3", "Adam", {"gradient_accumulation_steps": 2}),
]


def descend(optimizer, variables, steps):
    for _ in range(steps):
        optimizer.apply_gradients([(v * v + 1, v) for v in variables])


@pytest.mark.parametrize(("layout", "name", "options"), OPTIMIZER_CASES)
def test_optimizers_go_on_as_they_would_have(tmp_path, layout, name, options):
    theirs = [tensorflow.Variable(floats(3, seed=i), name=f"v{i}") for i in range(2)]
    optimizer = getattr(LAYOUTS[layout], name)(0.1, **options)
    descend(optimizer, theirs, 3)
    prefix = tensorflow.train.Checkpoint(o=optimizer, v=theirs[::-1]).write(f"{tmp_path}/c")
    descend(optimizer, theirs, 2)

    ours = [tf.Variable([0.0] * 3) for _ in range(2)]
    optimizer = getattr(tf.keras.optimizers, name)(0.5, **options)
    tf.train.Checkpoint(o=optimizer, v=ours[::-1]).restore(prefix).assert_consumed()
    descend(optimizer, ours, 2)
    assert_close(ours, [v.numpy() for v in theirs])


def test_slots_of_variables_with_one_name_need_a_built_optimizer(tmp_path):
    theirs = [tensorflow.Variable(1.0), tensorflow.Variable(5.0)]
    optimizer = tf_keras.optimizers.SGD(0.1, momentum=0.9)
    descend(optimizer, theirs, 1)
    prefix = tensorflow.train.Checkpoint(o=optimizer, v=theirs).write(f"{tmp_path}/c")
    descend(optimizer, theirs, 1)

    ours = [tf.Variable(0.0), tf.Variable(0.0)]
    checkpoint = tf.train.Checkpoint(o=tf.keras.optimizers.SGD(0.1, momentum=0.9), v=ours)
    with pytest.raises(ValueError, match=r"build\(variables\)"):
        checkpoint.restore(prefix)
    checkpoint.o.build(ours)
    checkpoint.restore(prefix).assert_consumed()
    descend(checkpoint.o, ours, 1)
    assert_close(ours, [v.numpy() for v in theirs])


@in_both_keras
def test_a_compiled_model_trains_on(tmp_path, keras):
    def compiled(keras):
        model = keras.Sequential([keras.layers.Dense(3, "tanh"), keras.layers.Dense(1)])
        model.compile("adam", "mse", metrics=["mae"])
        return model

    x, y = floats(4, 2), floats(4, 1)
    theirs, ours = compiled(keras), compiled(tf.keras)
    theirs.train_on_batch(x, y)
    prefix = tensorflow.train.Checkpoint(model=theirs).write(f"{tmp_path}/c")
    tf.train.Checkpoint(model=ours).restore(prefix).assert_consumed()
    for model in (theirs, ours):
        model.train_on_batch(x, y)
    assert_close(ours.get_weights(), theirs.get_weights(), 1e-6)
    assert ours.optimizer.iterations.numpy() == 2


def test_listed_layers_that_keras_3_saves_only_through_the_optimizer(tmp_path):
    def built(library):
        class Net(library.keras.Model):
            def __init__(self):
                super().__init__()
                self.blocks = [library.keras.layers.Dense(2) for _ in range(2)]

            def call(self, x):
                return self.blocks[1](self.blocks[0](x))

        net, optimizer = Net(), library.keras.optimizers.Adam()
        net(floats(1, 2))
        optimizer.build(net.trainable_variables)
        return library.train.Checkpoint(net=net, optimizer=optimizer)

    theirs, ours = built(tensorflow), built(tf)
    ours.restore(theirs.write(f"{tmp_path}/c")).assert_consumed()
    assert_close(ours.net.get_weights(), theirs.net.get_weights())


def test_state_of_another_kind_is_kept_with_a_warning(tmp_path):
    def checkpoint(library, keras):
        return library.train.Checkpoint(
            data=iter(library.data.Dataset.range(5)),
            random=library.random.Generator.from_seed(1),
            mean=keras.metrics.Mean(),
            optimizer=keras.optimizers.Adam(),
        )

    theirs, ours = checkpoint(tensorflow, tf_keras), checkpoint(tf, tf.keras)
    theirs.optimizer = tf_keras.optimizers.legacy.Adam(beta_1=0.5)
    descend(theirs.optimizer, [tensorflow.Variable(0.0)], 1)
    theirs.mean.update_state([1.0, 2.0])
    prefix = theirs.write(f"{tmp_path}/c")
    with pytest.warns(UserWarning, match="keeps its own") as caught:
        ours.restore(prefix).assert_consumed()
    text = " ".join(str(warning.message) for warning in caught)
    for words in ('"data" keeps its own', '"random" keeps its own', "beta_1=0.5"):
        assert words in text
    assert ours.mean.result().numpy() == 1.5


def test_a_manager_takes_over_a_folder_and_deletes_nothing_of_it(tmp_path):
    step = tensorflow.Variable(0)
    theirs = tensorflow.train.CheckpointManager(tensorflow.train.Checkpoint(s=step), tmp_path, 2)
    for number in (10, 20, 30):
        step.assign(number)
        theirs.save(number)
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    state = tf.train.get_checkpoint_state(tmp_path)
    assert state.all_model_checkpoint_paths == theirs.checkpoints
    assert next(tf.train.checkpoints_iterator(tmp_path)) == state.model_checkpoint_path

    ours = tf.train.CheckpointManager(tf.train.Checkpoint(s=tf.Variable(0)), tmp_path, 1)
    assert ours.restore_or_initialize() == ours.latest_checkpoint == theirs.latest_checkpoint
    assert ours.checkpoint.s.numpy() == 30
    ours.save()
    assert ours.save() == tf.train.latest_checkpoint(tmp_path) == f"{tmp_path}/ckpt-32.safetensors"
    assert not (tmp_path / "ckpt-31.safetensors").exists()
    assert all(path.read_bytes() == contents for path, contents in files.items())


def test_a_copied_folder_with_absolute_paths(tmp_path):
    v1 = tensorflow.compat.v1
    with v1.Graph().as_default(), v1.Session() as session:
        session.run(v1.get_variable("w", initializer=3.0).initializer)
        v1.train.Saver().save(session, str(tmp_path / "first" / 'é"s'), global_step=7)
    copy = shutil.copytree(tmp_path / "first", tmp_path / "second")
    assert tf.train.latest_checkpoint(copy) == f'{copy}/é"s-7'
    assert (
        tf.train.load_variable(copy, "w") == tf.train.load_variable(f'{copy}/é"s-7.index', "w") == 3
    )

    (copy / "checkpoint").write_text(
        "\ufeff# moved\r\nmodel_checkpoint_path : 'C:\\\\runs\\\\é\"s-7'\r\n", encoding="utf-8"
    )
    assert tf.train.latest_checkpoint(copy) == f'{copy}/é"s-7'
    (copy / "checkpoint").write_text('\nmodel_checkpoint_path: "cut')
    with pytest.raises(tf.errors.DataLossError, match=r'second/checkpoint" is damaged: line 2'):
        tf.train.latest_checkpoint(copy)
    (tmp_path / "checkpoint").write_text("some other file")
    assert tf.train.latest_checkpoint(tmp_path) is None
