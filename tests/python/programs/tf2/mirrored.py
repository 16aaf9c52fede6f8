"""A training loop on two replicas, in the style of TensorFlow's guide to distributed training."""

import numpy as np
import tensorflow as tf

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
strategy = tf.distribute.MirroredStrategy(tf.config.list_logical_devices("CPU"))
print("replicas:", strategy.num_replicas_in_sync)

GLOBAL_BATCH = 8
random = np.random.default_rng(0)
features = random.normal(size=(29, 4)).astype("float32")
labels = (features.sum(1) > 0).astype("int64")
options = tf.data.Options()
options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
dataset = tf.data.Dataset.from_tensor_slices((features, labels)).batch(GLOBAL_BATCH)
batches = strategy.experimental_distribute_dataset(dataset.with_options(options))

with strategy.scope():
    model = tf.keras.Sequential(
        [
            tf.keras.Input((4,)),
            tf.keras.layers.Dense(5, "tanh", kernel_regularizer="l2"),
            tf.keras.layers.Dense(2),
        ]
    )
    model.set_weights([random.normal(size=weight.shape) for weight in model.weights])
    optimizer = tf.keras.optimizers.SGD(0.1, momentum=0.5)
    accuracy = tf.keras.metrics.SparseCategoricalAccuracy()
    examples = tf.Variable(0, aggregation=tf.VariableAggregation.SUM, trainable=False)
loss_object = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="none")


def train_step(batch):
    x, y = batch
    with tf.GradientTape() as tape:
        logits = model(x, training=True)
        loss = tf.nn.compute_average_loss(loss_object(y, logits), global_batch_size=GLOBAL_BATCH)
        loss += tf.nn.scale_regularization_loss(tf.add_n(model.losses))
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))
    accuracy.update_state(y, logits)
    examples.assign_add(tf.shape(x)[0])
    return loss


@tf.function
def distributed_step(batch):
    losses = strategy.run(train_step, args=(batch,))
    return strategy.reduce(tf.distribute.ReduceOp.SUM, losses, axis=None)


for epoch in range(3):
    total = sum(distributed_step(batch) for batch in batches)
    print(f"epoch {epoch}: loss {float(total):.5f}, accuracy {float(accuracy.result()):.5f}")
    accuracy.reset_state()
print("examples:", int(examples.numpy()))

for _, y in batches:
    print([part.numpy().tolist() for part in strategy.experimental_local_results(y)])
ids = strategy.run(lambda: tf.distribute.get_replica_context().replica_id_in_sync_group)
print("ids:", int(strategy.reduce("SUM", ids, axis=None)))
