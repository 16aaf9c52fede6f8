"""Pickles and copies of tensors, variables and modules."""

import copy
import pickle

import numpy as np
import tensorflow as tf

state = {
    "tensor": tf.constant([[1.5, 2.5]]),
    "text": tf.constant(["a", "bc"]),
    "variable": tf.Variable([1, 2, 3], trainable=False),
    "shape": tf.TensorShape([None, 3]),
    "spec": tf.TensorSpec([2], tf.int64),
    "dtype": tf.float64,
}
with open("state.pickle", "wb") as file:
    pickle.dump(state, file)
with open("state.pickle", "rb") as file:
    restored = pickle.load(file)
restored["variable"].assign_add([1, 1, 1])
print(restored["tensor"], restored["text"], restored["shape"], restored["spec"], restored["dtype"])
print(restored["variable"].numpy(), restored["variable"].trainable, state["variable"].numpy())


class Values(tf.Module):
    def __init__(self):
        super().__init__()
        self.table = tf.Variable(np.arange(6.0).reshape(3, 2), dtype=tf.float32)
        self.aliases = [self.table]
        self.discount = 0.5

    def best(self, state):
        return self.discount * tf.reduce_max(self.table[state])


online = Values()
target = copy.deepcopy(online)
print(target.aliases[0] is target.table, target.table is online.table, len(target.variables))


@tf.function
def learn(state, action, reward, following):
    error = reward + target.best(following) - online.table[state, action]
    online.table.scatter_nd_add([[state, action]], [0.5 * error])
    for slow, fast in zip(target.variables, online.variables, strict=True):
        slow.assign(0.9 * slow + 0.1 * fast)


for transition in ((0, 1, 1.0, 2), (2, 0, -1.0, 1), (1, 1, 0.5, 0)):
    learn(*map(tf.constant, transition))
print(online.table.numpy(), target.table.numpy())
print(pickle.loads(pickle.dumps(target)).best(2).numpy(), copy.copy(online).table is online.table)
