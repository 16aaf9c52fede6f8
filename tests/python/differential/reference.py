"""Runs one program under TensorFlow and under Tideflow, and compares what it returns.

A program is a function of the module `tf`. It returns numbers, arrays and tensors in any lists and
dicts.
"""

import os
import warnings

import numpy as np

import tideflow

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import tensorflow


def as_numpy(value):
    if isinstance(value, dict):
        return {key: as_numpy(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [as_numpy(item) for item in value]
    if isinstance(value, tensorflow.IndexedSlices):
        value = tensorflow.convert_to_tensor(value)
    if value is None:
        return None
    return np.asarray(value.numpy() if hasattr(value, "numpy") else value)


def assert_same(ours, theirs, tolerance, path="result"):
    if isinstance(theirs, dict):
        assert sorted(ours) == sorted(theirs), path
        for key in theirs:
            assert_same(ours[key], theirs[key], tolerance, f"{path}[{key!r}]")
    elif isinstance(theirs, list):
        assert isinstance(ours, list), path
        assert len(ours) == len(theirs), path
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, tolerance, f"{path}[{index}]")
    elif theirs is None or ours is None:
        assert ours is theirs, path
    elif theirs.dtype.kind == "f":
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), path
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, err_msg=path)
    else:
        assert ours.shape == theirs.shape, path
        assert ours.dtype == theirs.dtype or theirs.dtype.kind in "OSU", path
        np.testing.assert_array_equal(ours, theirs, err_msg=path)


def agree(program, tolerance=2e-5):
    """Asserts that structures, shapes, dtypes and values agree. Returns Tideflow's result."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs = as_numpy(program(tensorflow))
    assert theirs is not None, "the program returns nothing to compare"
    ours = as_numpy(program(tideflow))
    assert_same(ours, theirs, tolerance)
    return ours


def set_equal_weights(layer, seed=0):
    """Gives a built layer weights that depend only on their order and their shapes."""
    random = np.random.default_rng(seed)
    values = []
    for weight, value in zip(layer.weights, layer.get_weights(), strict=True):
        if value.dtype.kind == "f":
            value = random.uniform(-0.5, 0.5, value.shape).astype(value.dtype)
        values.append(np.abs(value) + 0.5 if "variance" in weight.name else value)
    layer.set_weights(values)


def layer_agrees(make, inputs, steps=3, tolerance=2e-5, **call_arguments):
    """Compares the layer `make(tf)`: outputs, masks, losses, gradients and steps of descent.

    `inputs` is an array or a list of them. In Tideflow, the steps are compiled, and the layer is
    made from its config.
    """

    def program(tf):
        layer = make(tf)
        if tf is tideflow:
            layer = type(layer).from_config(layer.get_config())
        x = tf.nest.map_structure(tf.constant, inputs)
        layer(
            x,
            **{**call_arguments, "training": False}
            if "training" in call_arguments
            else call_arguments,
        )
        set_equal_weights(layer)
        floats = [part for part in tf.nest.flatten(x) if part.dtype.is_floating]

        def step():
            with tf.GradientTape() as tape:
                tape.watch(floats)
                outputs = layer(x, **call_arguments)
                parts = [tf.cast(part, "float32") for part in tf.nest.flatten(outputs)]
                loss = sum(tf.reduce_sum(tf.sin(part)) for part in parts) + sum(layer.losses)
            of_inputs, of_weights = tape.gradient(loss, [floats, layer.trainable_weights])
            for weight, gradient in zip(layer.trainable_weights, of_weights, strict=True):
                weight.assign_sub(0.01 * tf.convert_to_tensor(gradient))
            masks = [getattr(part, "_keras_mask", None) for part in tf.nest.flatten(outputs)]
            return outputs, masks, loss, of_inputs, of_weights

        later = tf.function(step) if tf is tideflow else step
        return [step(), *(later() for _ in range(steps - 1)), layer.get_weights()]

    return agree(program, tolerance)


def stock_names(module, base):
    """Of the classes that Tideflow's `module` derives from `base`."""
    classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
    return {name for name, cls in classes.items() if issubclass(cls, base) and cls is not base}
