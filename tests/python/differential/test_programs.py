"""Whole programs, in the styles in which people write them."""

import numpy as np
import pytest
from reference import agree, set_equal_weights

IN_ORDER = {"epochs": 2, "batch_size": 4, "shuffle": False, "verbose": 0}


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def integers(limit, *shape):
    return np.random.default_rng(shape).integers(limit, size=shape)


def table_with_rare_class(tf):
    keras, layers = tf.keras, tf.keras.layers
    x = normal(20, 6).astype(float)
    y = (x[:, 0] > 0.5).astype(int)
    model = keras.models.Sequential()
    model.add(layers.Dense(8, input_dim=6, kernel_regularizer=keras.regularizers.l2(0.01)))
    model.add(layers.LeakyReLU(alpha=0.1))
    model.add(layers.BatchNormalization())
    model.add(layers.Dense(1, activation="sigmoid"))
    set_equal_weights(model)
    model.compile("sgd", "binary_crossentropy", metrics=["accuracy", keras.metrics.AUC(name="auc")])
    stop = keras.callbacks.EarlyStopping(patience=5, restore_best_weights=True)
    history = model.fit(
        x, y, validation_split=0.2, class_weight={0: 1, 1: 3}, callbacks=[stop], **IN_ORDER
    )
    return history.history, model.get_weights()


def u_net_with_dice_loss(tf):
    layers, backend = tf.keras.layers, tf.keras.backend

    def dice(y_true, y_pred):
        a, b = backend.flatten(y_true), backend.flatten(y_pred)
        return (2 * backend.sum(a * b) + 1) / (backend.sum(a) + backend.sum(b) + 1)

    image = layers.Input((None, None, 1))
    fine = layers.Conv2D(2, 3, activation="elu", padding="same")(image)
    coarse = layers.SeparableConv2D(3, 3, padding="same")(layers.MaxPooling2D()(fine))
    both = layers.concatenate([layers.Conv2DTranspose(2, 2, strides=2)(coarse), fine], axis=3)
    model = tf.keras.Model([image], [layers.Conv2D(1, 1, activation="sigmoid")(both)])
    set_equal_weights(model)
    model.compile("rmsprop", lambda y_true, y_pred: 1 - dice(y_true, y_pred), metrics=[dice])
    x = normal(6, 4, 4, 1)
    return model.fit(x, (x > 0).astype("float32"), **IN_ORDER).history, model(normal(1, 6, 2, 1))


def gan_with_gradient_penalty(tf):
    keras, layers = tf.keras, tf.keras.layers

    class Gan(keras.Model):
        def __init__(self):
            super().__init__()
            self.critic = keras.Sequential([keras.Input((3,)), layers.Dense(1, "tanh")])
            self.generator = keras.Sequential([keras.Input((2,)), layers.Dense(3)])

        def compile(self, for_critic, for_generator):
            super().compile()
            self.for_critic, self.for_generator = for_critic, for_generator

        def train_step(self, real):
            noise = tf.ones((tf.shape(real)[0], 2))
            with tf.GradientTape(persistent=True) as tape:
                fake = self.generator(noise, training=True)
                with tf.GradientTape() as inner:
                    inner.watch(real)
                    score = self.critic(real)
                penalty = tf.square(tf.norm(inner.gradient(score, real), axis=1) - 1)
                g_loss = -tf.reduce_mean(self.critic(fake))
                d_loss = tf.reduce_mean(penalty) - tf.reduce_mean(score) - g_loss
            for optimizer, loss, weights in [
                (self.for_critic, d_loss, self.critic.trainable_weights),
                (self.for_generator, g_loss, self.generator.trainable_weights),
            ]:
                optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
            return {"d_loss": d_loss, "g_loss": g_loss}

    gan = Gan()
    set_equal_weights(gan)
    gan.compile(keras.optimizers.Adam(0.01, 0.5), keras.optimizers.SGD())
    batches = tf.data.Dataset.from_tensor_slices(normal(6, 3)).batch(4)
    return gan.fit(batches, epochs=2, verbose=0).history, gan.get_weights()


def siamese_net(tf):
    keras, layers, ops = tf.keras, tf.keras.layers, tf.keras.ops

    def contrastive(y_true, distance):
        return ops.mean(y_true * distance**2 + (1 - y_true) * ops.relu(1 - distance) ** 2)

    tower = keras.Sequential([layers.BatchNormalization(), layers.Dense(3, "tanh")])
    left, right = keras.Input((5,)), keras.Input((5,))
    distance = layers.Lambda(
        lambda pair: ops.sum(ops.abs(pair[0] - pair[1]), axis=1, keepdims=True),
        output_shape=(1,),
    )([tower(left), tower(right)])
    model = keras.Model([left, right], distance)
    set_equal_weights(model)
    model.compile("sgd", contrastive)
    x = normal(16, 5)
    return model.fit([x[:8], x[8:]], integers(2, 8), **IN_ORDER).history, tower.get_weights()


def named_inputs_and_outputs(tf):
    keras, layers = tf.keras, tf.keras.layers
    title, tags = keras.Input((None,), name="title"), keras.Input((3,), name="tags")
    words = layers.Embedding(5, 4, mask_zero=True)(title)
    features = layers.concatenate([layers.GlobalAveragePooling1D()(words), tags])
    heads = {"price": layers.Dense(1)(features), "kind": layers.Dense(4, "softmax")(features)}
    model = keras.Model([title, tags], heads)
    set_equal_weights(model)
    model.compile(
        "sgd",
        {"price": "mse", "kind": "sparse_categorical_crossentropy"},
        loss_weights={"price": 1.0, "kind": 0.2},
        metrics={"kind": "accuracy"},
    )
    x = {"title": integers(5, 8, 6), "tags": normal(8, 3)}
    y = {"price": normal(8, 1), "kind": integers(4, 8)}
    return model.fit(x, y, **IN_ORDER).history, model.predict(x, verbose=0)


def sequence_to_sequence(tf):
    keras, layers = tf.keras, tf.keras.layers
    source, target = keras.Input((None, 2)), keras.Input((None, 3))
    _, state = layers.GRU(4, return_state=True)(source)
    decoder = layers.GRU(4, return_sequences=True, return_state=True)
    head = layers.Dense(3, "softmax")
    model = keras.Model([source, target], head(decoder(target, initial_state=state)[0]))
    set_equal_weights(model)
    model.compile("rmsprop", "categorical_crossentropy")
    x, y = normal(4, 5, 2), keras.utils.to_categorical(integers(3, 4, 4), 3)
    history = model.fit([x, y[:, :-1]], y[:, 1:], **IN_ORDER)

    given = keras.Input((4,))
    hidden, later = decoder(target, initial_state=given)
    one_step = keras.Model([target, given], [head(hidden), later])
    return history.history, one_step([y[:, :1], keras.Model(source, state)(x).numpy()])


def transformer_block(tf):
    keras, layers = tf.keras, tf.keras.layers

    class Block(layers.Layer):
        def __init__(self, width, heads=2, **kwargs):
            super().__init__(**kwargs)
            self.attention = layers.MultiHeadAttention(heads, width)
            self.norm = layers.LayerNormalization()
            self.supports_masking = True

        def call(self, x):
            return self.norm(x + self.attention(x, x, use_causal_mask=True))

    tokens = keras.Input((None,), dtype="int64")
    block = Block(4)
    model = keras.Model(tokens, layers.Dense(6)(block(layers.Embedding(6, 4)(tokens))))
    set_equal_weights(model)
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    x = integers(6, 4, 5)
    history = model.fit(x[:, :-1], x[:, 1:], **IN_ORDER)
    return history.history, [block.get_config()[name] for name in ("width", "heads")]


def fine_tuning_and_saliency(tf):
    keras, layers = tf.keras, tf.keras.layers
    first = layers.Conv2D(2, 3)
    base = keras.Sequential([keras.Input((5, 5, 1)), first, layers.BatchNormalization()])
    base.trainable = False
    model = keras.Sequential([base, layers.Flatten(), layers.Dense(1)])
    x, y = normal(4, 5, 5, 1), normal(4)
    model(x)
    set_equal_weights(model)

    with tf.GradientTape() as tape:  # Nothing that this reads is trainable.
        maps, features = keras.Model(base.inputs, [first.output, *base.outputs])([x])
        strength = tf.square(features)
    saliency = tape.gradient(strength, maps)

    weights = []
    for _ in range(2):
        model.compile("sgd", "mse")
        model.fit(x, y, **IN_ORDER)
        weights.append(model.get_weights())
        base.trainable = True
    return saliency, weights


def distillation(tf):
    keras, layers = tf.keras, tf.keras.layers

    class Distiller(keras.Model):
        def __init__(self):
            super().__init__()
            self.teacher, self.student = layers.Dense(3, trainable=False), layers.Dense(3)

        def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None):
            soft = [keras.ops.softmax(logits / 2) for logits in (self.teacher(x), y_pred)]
            return keras.losses.KLDivergence()(*soft)

        def call(self, x):
            return self.student(x)

    model, x = Distiller(), normal(8, 4)
    model(x), model.teacher(x)
    set_equal_weights(model)
    model.compile("adam", metrics=[keras.metrics.SparseCategoricalAccuracy()])
    return model.fit(x, integers(3, 8), **IN_ORDER).history, model.get_weights()


def q_learning(tf):
    keras, layers = tf.keras, tf.keras.layers
    state = keras.Input((4,))
    hidden = layers.Dense(5, "relu")(state)
    value, advantage = layers.Dense(1)(hidden), layers.Dense(2)(hidden)
    online = keras.Model(state, value + (advantage - keras.ops.mean(advantage, 1, keepdims=True)))
    set_equal_weights(online)
    online.compile(keras.optimizers.SGD(0.1, clipnorm=1.0), "huber")
    target = keras.models.clone_model(online)
    target.set_weights(online.get_weights())
    losses = []
    for now in normal(3, 1, 4):
        q = online.predict(now, verbose=0)
        q[0, q.argmax()] = 1 + 0.9 * target.predict_on_batch(now).max()
        losses.append(float(online.train_on_batch(now, q)))
        for slow, fast in zip(target.variables, online.variables, strict=True):
            slow.assign(0.9 * slow + 0.1 * fast)
    return losses, target.get_weights()


def everything_of_your_own(tf):
    keras = tf.keras

    class Doubled(keras.layers.Wrapper):
        def call(self, x):
            return 2 * self.layer(x)

    class Bilinear(keras.Layer):
        def build(self, a_shape, b_shape):
            self.kernel = self.add_weight((a_shape[-1], b_shape[-1]), "ones")
            self.bias = keras.Variable("zeros", b_shape[-1:], "float32")

        def call(self, a, b):
            self.add_loss(0.1 * tf.reduce_sum(tf.abs(self.kernel)))
            return a @ self.kernel * b + self.bias

    class Cubic(keras.Loss):
        def call(self, y_true, y_pred):
            return tf.abs(y_true - y_pred) ** 3

    class StopEarly(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs=None):
            self.model.stop_training = True

    dense = keras.layers.Dense(2, kernel_initializer=lambda shape, dtype: np.full(shape, 0.1))
    x = keras.Input((3,))
    model = keras.Model(x, Bilinear()(x, Doubled(dense)(x)))
    model.compile("sgd", Cubic())
    history = model.fit(normal(8, 3), normal(8, 2), callbacks=[StopEarly()], **IN_ORDER)
    copy = keras.layers.deserialize(keras.layers.serialize(keras.layers.ReLU(name="bend")))
    return history.history, model.get_weights(), repr(copy).split(",")[0], dense.bias.path[-4:]


def batches_on_request(tf):
    x, y = normal(10, 3), integers(2, 10)

    class Batches(tf.keras.utils.Sequence):
        def __len__(self):
            return 3

        def __getitem__(self, index):
            return x[4 * index : 4 * index + 4], y[4 * index : 4 * index + 4]

    def endless():
        while True:
            yield x, y

    model = tf.keras.Sequential([tf.keras.layers.Dense(2, "softmax", input_shape=(3,))])
    set_equal_weights(model)
    model.compile("sgd", "sparse_categorical_crossentropy", metrics=["acc"])
    history = model.fit(
        endless(), steps_per_epoch=2, epochs=2, validation_data=Batches(), verbose=0
    )
    return history.history, model.predict(Batches(), verbose=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "program",
    [
        table_with_rare_class,
        u_net_with_dice_loss,
        gan_with_gradient_penalty,
        siamese_net,
        named_inputs_and_outputs,
        sequence_to_sequence,
        transformer_block,
        fine_tuning_and_saliency,
        distillation,
        q_learning,
        everything_of_your_own,
        batches_on_request,
    ],
)
def test_program(program):
    agree(program, tolerance=1e-4)
