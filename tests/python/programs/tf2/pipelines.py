"""Datasets: functions with branches, windows, buckets, and loops over them in a graph."""

import numpy as np
import tensorflow as tf
from tensorflow.data import Dataset


def signed(x):
    if x % 2 == 0:
        return x * 10
    return -x


numbers = Dataset.range(8).map(signed, num_parallel_calls=tf.data.AUTOTUNE)
print(np.array(list(numbers.as_numpy_iterator())), numbers.cardinality().numpy())
running = numbers.scan(tf.constant(0, tf.int64), lambda total, x: (total + x, total + x))
print([int(x) for x in running], [int(x) for x in numbers.map(lambda x: x % 3).unique()])


def sentences():
    for length in (2, 5, 1, 6, 3, 4):
        yield np.arange(1, length + 1)


text = Dataset.from_generator(sentences, output_signature=tf.TensorSpec([None], tf.int32))
for batch in text.bucket_by_sequence_length(lambda x: tf.shape(x)[0], [4], [2, 2]):
    print(batch.numpy().tolist())

series = np.sin(np.arange(12, dtype=np.float32))
windows = tf.keras.utils.timeseries_dataset_from_array(series[:-3], series[3:], 3, batch_size=4)
for inputs, targets in windows:
    print(inputs.shape, targets.numpy())


@tf.function
def mean_until(dataset, limit):
    total, count = 0.0, 0
    for index, (inputs, _) in dataset.enumerate():
        if index >= limit:
            break
        total += tf.reduce_sum(inputs)
        count += tf.size(inputs)
    return total / float(count)


print([f"{mean_until(windows, tf.constant(n, tf.int64)):.5f}" for n in (1, 5)])


@tf.function
def sum_of_next(iterator, steps):
    total = tf.constant(0, tf.int64)
    for _ in tf.range(steps):
        total += next(iterator)
    return total


iterator = iter(numbers.repeat())
print([int(sum_of_next(iterator, tf.constant(3))) for _ in range(4)])
