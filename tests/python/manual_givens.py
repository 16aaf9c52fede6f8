"""What the manual's examples take for granted, and what should hold after them.

For each page, the code under a number runs before that example, counting from 0. The code under the
number after the last runs at the end.
"""

COMMON = """
import numpy as np
import tideflow as tf
from tideflow import keras
from tideflow.keras import layers, ops, regularizers

keras.utils.set_random_seed(0)
x, y = np.random.rand(40, 4).astype("float32"), np.arange(40) % 2
images, labels = features, classes = x, y

def make_model():
    return keras.Sequential([keras.Input((4,)), layers.Dense(2, "softmax")])

model, optimizer = make_model(), keras.optimizers.SGD()
model.compile("adam", "sparse_categorical_crossentropy")
layer = model.layers[0]
batches = tf.data.Dataset.from_tensor_slices((x, y)).batch(8)
"""

GIVENS = {
    "agents": {
        0: "import gymnasium; observation = [1, 0, 0]",
        1: """
            assert np.mean(returns) > -300
            class MyCritic(keras.Sequential):
                def __init__(self, units):
                    super().__init__([layers.Dense(units, "relu"), layers.Dense(1)])
            cartpole, pendulum = gymnasium.make("CartPole-v1"), env
        """,
        2: """
            observation, action, reward, next_observation = x[0], 1, 1.0, x[1]
            terminated = truncated = False
            network, target_network = make_model(), make_model()
        """,
        3: "assert targets.shape == [64]",
    },
    "attention": {
        0: """
            vocabulary, end_token, start_tokens = 9, 2, [1, 1]
            source, source_lengths = tf.ones([2, 5, 3]), [5, 4]
            target = shifted_target = tf.constant([[3, 4, 2], [5, 2, 0]])
            target_lengths, embedding = [3, 2], layers.Embedding(9, 8)
            encoder = layers.LSTM(128, return_sequences=True, return_state=True)
        """,
        2: """
            unsure = StopWhenUnsure(embedding, start_tokens, end_token)
            _, _, lengths = seq2seq.dynamic_decode(seq2seq.BasicDecoder(cell, unsure, state, head))
            assert lengths.numpy().tolist() == [1, 1]
        """,
    },
    "csv": {
        0: """
            for name in ("churn.csv", "larger_than_memory.csv"):
                with open(name, "w") as file:
                    file.write("age,pay,left\\n30,10,no\\n40,20,yes\\n")
        """,
        1: """
            assert (table.columns, table.classes) == (["age", "pay"], ["no", "yes"])
            assert len(list(batches)) == 1
        """,
    },
    "distributed": {2: "assert optimizer.iterations == 5"},
    "environments": {1: "assert tf.agents.evaluate(Corridor(), lambda place: 1, 1) == [-9]"},
    "estimators": {1: "assert loss == 4"},
    "federated": {
        0: """
            images, labels = np.tile(x, (100, 1)), np.tile(y, 100)
            test_images, test_labels = x, y
        """,
        1: """
            federated, datasets, sizes, rounds = tf.federated, [batches] * 2, [40, 40], 2
            def step(total, batch):
                with tf.GradientTape() as tape:
                    loss = tf.reduce_mean(model(batch[0]) ** 2)
                optimizer.minimize(loss, model.trainable_variables, tape)
                return total + loss
        """,
        2: """
            count, seed, turn, states = 20, 0, 0, dict.fromkeys(range(20), tf.constant(0.0))
            def train(state):
                return {"state": state + 1}
        """,
        3: "assert sum(states.values()) == 10",
    },
    "files": {
        1: """
            assert len(list(pairs)) == 4
            tf.io.write_file("photos/a.jpg", tf.io.encode_jpeg(tf.zeros([9, 9, 3], tf.uint8)))
        """,
        3: """
            assert next(iter(images)).shape == [1, 64, 64, 3]
            assert next(iter(batches)).numpy().tolist() == [[3, 1, 4]]
        """,
    },
    "functions": {1: "assert collatz_steps(27) == 111"},
    "graphs_and_sessions": {
        0: "images = np.zeros((40, 784))",
        1: """
            def test_input():
                return tf.data.Dataset.from_tensors(({"x": features}, classes))
            def training_input():
                return test_input().repeat()
        """,
    },
    "keras_files": {0: "model.save('theirs.h5')"},
    "keras_functions": {1: "assert Sampling()([x, x]).shape == x.shape"},
    "layers": {5: "assert dense(scaled(MeanOverTime()(tf.ones([2, 3, 1])))).shape == [2, 8]"},
    "loops": {
        0: "w, u, inputs = tf.ones([3, 100]), tf.eye(100), tf.ones([5, 32, 3])",
        1: "x, n = tf.constant([1.0, 2.0, 3.0]), 3",
        2: """
            assert (count, sums.stack().numpy().tolist()) == (7, [1, 3, 6])
            batch, features, cell = 2, 3, layers.SimpleRNNCell(4)
            inputs, state = tf.ones([64 * 64, batch, features]), [tf.zeros([batch, 4])]
        """,
    },
    "losses": {
        4: """
            assert Pinball(0.75)([[4.0]], [[0.0]]) == 3
            assert WorstError()([1.0], tf.constant([3.0])) == 2
        """,
    },
    "models": {4: "assert Classifier()(tf.ones([2, 3])).shape == [2, 10]"},
    "onnx": {0: "import onnxruntime; decode = tf.function(lambda ids: tf.cumsum(ids, 1))"},
    "optimizers": {2: "model.compile(Momentum(0.1), 'mse'); model.fit(x, x[:, :2], verbose=0)"},
    "python": {1: "assert step(x, y) > 0"},
    "recurrent": {
        1: "x = model(tf.ones([2, 3], tf.int32))[:, None]",
        2: """
            cell, head, embedding = layers.GRUCell(4), layers.Dense(9), layers.Embedding(9, 3)
            first_input = tf.ones([2, 3])
        """,
        3: "assert (gates.shape, outputs.shape) == ([2, 1, 64], [10, 2, 4])",
    },
    "saving": {
        0: """
            class Coder(keras.Model):
                def __init__(self):
                    super().__init__()
                    self.encoder = layers.Dense(1)
                def call(self, x):
                    return self.encoder(x)
            model, stopper = Coder(), keras.callbacks.EarlyStopping("loss")
            model.compile("sgd", "mse")
        """,
        2: """
            module = tf.Module()
            module.weight = tf.Variable(2.0)
            module.scale = tf.function(lambda x, by: x * by * module.weight)
            module.serve = tf.function(lambda x: x + 1, [tf.TensorSpec([None, 4], name="x")])
            module.scale(x, by=2.0)
        """,
    },
    "sequence_layers": {
        2: """
            x = query = memory = norm(embed(tf.ones([2, 3], tf.int32)))
            is_real = tf.ones([2, 3], tf.bool)
        """,
        4: """
            model(prompt := tf.ones([1, 4, 32]))
            assert generate(prompt).shape == [1000, 1, 32]
        """,
    },
    "summaries": {1: "tf.summary.experimental.set_step(0)"},
    "tensorflow_checkpoints": {
        0: """
            import subprocess, sys
            subprocess.run([sys.executable, "-c", '''if True:
                import tensorflow as tf
                layers = tf.keras.layers
                model = tf.keras.Sequential([tf.keras.Input((4,)), layers.Dense(2)])
                optimizer = tf.keras.optimizers.SGD()
                tf.io.gfile.makedirs("runs/old")
                saver = tf.compat.v1.train.Saver({"dense/bias": tf.Variable([1.0])})
                saver.save(None, "runs/old/model.ckpt", 7)
                tf.train.Checkpoint(model=model, optimizer=optimizer).save("runs/old/ckpt")
                tf.saved_model.save(model, "served")
            '''], check=True)
            model = make_model()
        """,
    },
    "text": {1: "assert ids.numpy().tolist() == [[2, 6, 4, 1]]"},
}

#: The examples in C++ are compiled, but not run, so these need only be declared.
CPP_DECLARATIONS = """
#include <tideflow/tideflow.h>
#include <iostream>
namespace tf = tideflow;

extern const tf::Tensor classes, images, inputs, is_real, is_spam, labels, logits, memory,
    observation, points, query, scores, shifted_target, source, source_lengths, start_tokens,
    target, target_lengths, u, w, x, x_test, y, y_test;
extern const int end_token, seed, vocabulary;
extern const std::vector<std::pair<tf::Tensor, tf::Tensor>> batches;
extern const tf::Function decode, scale;
extern const tf::data::Dataset lines;
extern tf::Adam optimizer;
extern tf::Embedding embedding;
extern tf::LSTM encoder;
extern tf::Module module;
extern tf::Sequential model;
tf::Sequential make_model();
void step(const tf::Tensor& x, const tf::Tensor& y);
"""
