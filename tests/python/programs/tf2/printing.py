"""`tf.print` runs at every call, and Python's `print` only while tracing."""

import sys

import tensorflow as tf


def show(*values, **options):
    tf.print(*values, output_stream=sys.stdout, **options)


counter = tf.Variable(0)


@tf.function
def step(x):
    print("traced")
    counter.assign_add(1)
    show("call", counter, "got", x)
    return x * 2


for value in (1.5, 2.0, -0.25):
    step(tf.constant(value))

show(tf.range(10))
show(tf.range(10), summarize=-1)
show(tf.reshape(tf.range(64.0) / 8, [8, 8]), summarize=2)
show({"loss": tf.constant(0.125), "tags": [tf.constant("a"), 3]}, (tf.constant([True, False]),))
show("a", 1, tf.constant(["x", "y"]), sep=" | ", end=" done\n")
show(tf.strings.format("{} of {}", (tf.constant(3), tf.constant([4.5, 5.0]))))
show(tf.strings.join(["step ", tf.strings.as_string(counter)]))
print(tf.constant([[1, 2], [3, 4]]), repr(tf.constant(2.5)), f"{tf.constant(0.5):.3f}")
