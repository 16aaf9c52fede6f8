"""Nested modules that make their variables at the first call, with checkpoints and export."""

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(2)


class Dense(tf.Module):
    def __init__(self, units, activation=tf.identity, name=None):
        super().__init__(name=name)
        self.units = units
        self.activation = activation
        self.w = None

    @tf.Module.with_name_scope
    def __call__(self, x):
        if self.w is None:
            self.w = tf.Variable(rng.normal(size=(x.shape[-1], self.units)).astype("f"), name="w")
            self.b = tf.Variable(tf.zeros([self.units]), name="b")
        return self.activation(x @ self.w + self.b)


class Network(tf.Module):
    def __init__(self, sizes, name=None):
        super().__init__(name=name)
        self.hidden = [Dense(size, tf.nn.relu) for size in sizes]
        self.heads = {"mean": Dense(1), "spread": Dense(1, tf.nn.softplus)}
        self.calls = tf.Variable(0, trainable=False)

    @tf.function(input_signature=[tf.TensorSpec([None, 3], tf.float32, name="features")])
    def __call__(self, x):
        self.calls.assign_add(1)
        for layer in self.hidden:
            x = layer(x)
        return {name: self.heads[name](x) for name in ("mean", "spread")}


model = Network([4, 2], name="network")
x = tf.constant([[1.0, 2.0, 3.0], [-1.0, 0.5, 0.0]])
print(model(x)["mean"].numpy(), model(x[:1])["spread"].numpy())
print(model.name, [module.name for module in model.submodules], model.calls.numpy())
print([tuple(v.shape) for v in model.variables], len(model.trainable_variables))

checkpoint = tf.train.Checkpoint(model=model)
path = checkpoint.save("checkpoints/network")
for variable in model.trainable_variables:
    variable.assign(tf.zeros_like(variable))
print(model(x)["spread"].numpy())
checkpoint.restore(path).assert_consumed()
print(model(x)["spread"].numpy(), model.calls.numpy())

tf.saved_model.save(model, "exported")
loaded = tf.saved_model.load("exported")
print(loaded(tf.ones([3, 3]))["mean"].numpy(), loaded.calls.numpy())
print(list(loaded.signatures), loaded.signatures["serving_default"](features=x)["spread"].numpy())
