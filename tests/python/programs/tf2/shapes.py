"""Static shapes and dynamic ones."""

import tensorflow as tf

images = tf.zeros([3, 2, 4, 5])
shape = images.shape
print(shape, repr(shape), shape.rank, shape.as_list(), shape[1:], shape[-1], shape.num_elements())
print(shape == [3, 2, 4, 5], len(shape), tuple(shape), shape[:1] + [7], tf.size(images).numpy())

partial = tf.TensorShape([None, 2, None, 5])
print(partial, partial.is_fully_defined(), partial.is_compatible_with(shape))
print(partial.merge_with([8, None, None, 5]), partial.concatenate([1]), partial.with_rank(4))
print(tf.TensorShape(None), tf.TensorShape(None).rank, tf.TensorShape([]).rank)
print(tf.broadcast_static_shape(tf.TensorShape([4, 1]), tf.TensorShape([3])))
try:
    partial.assert_is_compatible_with([1, 3, 1, 5])
except ValueError:
    print("incompatible")


def shape_list(x):
    dynamic = tf.shape(x)
    return [dynamic[i] if size is None else size for i, size in enumerate(x.shape.as_list())]


@tf.function(input_signature=[tf.TensorSpec([None, None, 6])])
def split_heads(x):
    batch, time, width = shape_list(x)
    heads = tf.transpose(tf.reshape(x, [batch, time, 2, width // 2]), [0, 2, 1, 3])
    print("static:", heads.shape)
    heads.set_shape([None, 2, 4, 3])
    print("after set_shape:", heads.shape, tf.ensure_shape(x, [1, None, 6]).shape)
    return heads


heads = split_heads(tf.reshape(tf.range(24.0), [1, 4, 6]))
print(heads.shape, heads[0, 1].numpy())

spec = tf.TensorSpec.from_tensor(heads, name="heads")
print(spec, spec.is_compatible_with(heads), spec == tf.TensorSpec([1, 2, 4, 3], name="heads"))
print(tf.float32.size, tf.int32.max, tf.as_dtype("int64"), tf.float64.is_floating)
