"""Concrete functions: calling them and looking at them."""

import tensorflow as tf


@tf.function
def power(a, b):
    return a**b


square = power.get_concrete_function(a=tf.TensorSpec(None, tf.float32), b=2)
print(square(tf.constant(10.0)).numpy(), square(tf.constant([[1.0, 2.0]])).numpy())
print(square(a=tf.constant(3.0), b=2).numpy())
try:
    square(tf.constant(10.0), b=3)
except TypeError:
    print("the exponent is fixed")


@tf.function
def summarise(batch, weights):
    scores = tf.linalg.matvec(batch["features"], weights) + batch["offset"]
    return {"scores": scores, "best": tf.argmax(scores)}


spec = {"features": tf.TensorSpec([None, 3]), "offset": tf.TensorSpec([])}
concrete = summarise.get_concrete_function(spec, tf.TensorSpec([3], name="weights"))
batch = {"offset": tf.constant(0.5), "features": tf.reshape(tf.range(12.0), [4, 3])}
result = concrete(batch, tf.constant([1.0, -2.0, 0.5]))
print(result["scores"].numpy(), result["best"].numpy())
print(concrete.structured_input_signature[0][1])
for name, output in sorted(concrete.structured_outputs.items()):
    print(name, output.shape, output.dtype.name)
print(len(concrete.outputs), len(concrete.graph.get_operations()) > 1)

from_tensors = power.get_concrete_function(tf.constant([1.0, 2.0]), tf.constant(2.0))
print(from_tensors)
x = tf.constant([3.0, 4.0])
with tf.GradientTape() as tape:
    tape.watch(x)
    y = from_tensors(x, tf.constant(3.0))
print(y.numpy(), tape.gradient(y, x).numpy())
try:
    from_tensors(tf.constant([1, 2]), tf.constant(2))
except (TypeError, tf.errors.InvalidArgumentError):
    print("integers are refused")
print(summarise.pretty_printed_concrete_signatures().count("Input Parameters"))
