"""From raw sentences to a trained classifier, with every form of import."""

import numpy as np
import tensorflow as tf
import tensorflow.keras as keras
import tensorflow.keras.layers as L
from tensorflow import strings
from tensorflow.keras import losses, regularizers
from tensorflow.keras.callbacks import EarlyStopping, LearningRateScheduler
from tensorflow.keras.optimizers.schedules import ExponentialDecay
from tensorflow.keras.preprocessing.sequence import pad_sequences
from tensorflow.keras.utils import to_categorical
from tensorflow.math import confusion_matrix

reviews = ["A <b>great</b> film", "Dull, dull film!", "Great cast", "A dull plot", "great", "DULL"]
labels = np.array([1, 0, 1, 0, 1, 0])


def standardize(text):
    return strings.regex_replace(strings.lower(text), "<[^>]*>|[,!]", "")


vectorize = L.TextVectorization(standardize=standardize, output_sequence_length=4)
vectorize.adapt(reviews)
print([str(word) for word in vectorize.get_vocabulary()], vectorize(reviews[:2]).numpy())
print(pad_sequences([[1, 2], [3]], maxlen=3), strings.substr(reviews, 0, 4).numpy())

tokens = keras.Input((4,), dtype="int64")
x = L.Embedding(vectorize.vocabulary_size(), 4, mask_zero=True)(tokens)
x = L.Bidirectional(L.GRU(3))(x)
model = keras.Model(tokens, L.Dense(2, "softmax", kernel_regularizer=regularizers.l2(0.01))(x))
rng = np.random.default_rng(9)
model.set_weights([rng.normal(0, 0.4, w.shape) for w in model.get_weights()])
model.compile("sgd", losses.CategoricalCrossentropy(), metrics=["accuracy"])

decay = ExponentialDecay(0.8, decay_steps=4, decay_rate=0.5)
callbacks = [LearningRateScheduler(lambda epoch: float(decay(epoch))), EarlyStopping("loss")]
data = tf.data.Dataset.from_tensor_slices((reviews, to_categorical(labels))).batch(3)
data = data.map(lambda text, label: (vectorize(text), label)).cache().prefetch(tf.data.AUTOTUNE)
history = model.fit(data, epochs=5, callbacks=callbacks, shuffle=False, verbose=0)
print(np.array(history.history["loss"]), np.array(model.evaluate(data, verbose=0)))
print(confusion_matrix(labels, model.predict(data, verbose=0).argmax(-1)).numpy())
