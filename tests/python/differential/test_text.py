"""Strings, tables, and the layers that look tokens up."""

import numpy as np
import pytest
from reference import agree

import tideflow

TEXTS = ["The cat, the HAT!", "  a  cat\tsat ", "", "Ünï the-end: it's a cat"]
WORDS = [["b", "a", "b"], ["c", "", "b"], ["d", "a", "a"]]
QUERIES = [["a", "zebra", "b", "b"], ["", "yak", "d", "x"]]


def everywhere(function, *arguments):
    """Also compiles Tideflow's, with unknown sizes."""

    def program(tf):
        tensors = [tf.constant(argument) for argument in arguments]
        call = function(tf)
        specs = [tf.TensorSpec([None] * x.ndim, x.dtype) for x in tensors]
        return call(*tensors), (tf.function(call, specs) if tf is tideflow else call)(*tensors)

    return agree(program)


def test_string_ops():
    def ops(tf):
        s = tf.strings
        return lambda x: [
            *(s.lower(x), s.upper(x), s.strip(x), s.length(x), s.to_hash_bucket_fast(x, 1000)),
            s.regex_replace(x, r"(\w)at", r"<\1>"),
            s.regex_replace(x, "a", "", replace_global=False),
            s.regex_full_match(x, ".*cat"),
            s.join([x, "|", x], separator="-"),
            s.reduce_join(x, separator="+"),
            s.reduce_join(tf.stack([x, x]), axis=0),
            *(s.split(x[1]), s.split(x[1], " "), s.split(x[0], maxsplit=1), s.split(x[2])),
            s.split(x).to_tensor("?"),
            s.split(x, "a", 1).row_lengths(),
            s.unicode_split(x[3], "UTF-8"),
        ]

    everywhere(ops, TEXTS)
    assert tideflow.strings.split(["a b", "c"]).to_list() == [[b"a", b"b"], [b"c"]]


def test_numbers_to_and_from_text():
    agree(
        lambda tf: [
            tf.strings.to_number([" 1.5", "-2e3", "+7", "inf"]),
            tf.strings.to_number(["12", "-9000000000"], tf.int64),
            *(tf.strings.as_string(x) for x in ([1.25, -3.0], [7, -1], [True])),
            tf.strings.as_string(3.14159, precision=2),
        ]
    )
    for text, dtype in (("1,5", "float32"), ("", "float32"), ("1.5", "int32"), ("3e9", "int32")):
        with pytest.raises(ValueError, match=f'"{text}" is not a number'):
            tideflow.strings.to_number(text, dtype)


def test_tables(tmp_path):
    path = tmp_path / "words.txt"
    path.write_bytes(b"a\r\nb\r\nd\r\n")

    def tables(tf):
        pairs = tf.lookup.KeyValueTensorInitializer(["a", "b"], [7, 9], value_dtype=tf.int64)
        lines = tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1)
        ids = tf.lookup.StaticVocabularyTable(lines, 5)
        back = tf.lookup.KeyValueTensorInitializer([7, 9], ["A", "B"], key_dtype=tf.int64)
        forth, back = tf.lookup.StaticHashTable(pairs, -1), tf.lookup.StaticHashTable(back, "?")
        return lambda x: [forth[x], back.lookup(forth[x]), ids.lookup(x), ids.size()]

    everywhere(tables, QUERIES)


def adapted(tf, layer, data):
    layer.adapt(data)
    return type(layer).from_config(layer.get_config()) if tf is tideflow else layer


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mask_token": "", "num_oov_indices": 3, "max_tokens": 7},
        {"output_mode": "one_hot", "mask_token": ""},
        {"output_mode": "multi_hot", "max_tokens": 9, "pad_to_max_tokens": True},
        {"output_mode": "count", "mask_token": ""},
        {"output_mode": "tf_idf", "num_oov_indices": 2},
    ],
    ids=str,
)
def test_string_lookup(options):
    def make(tf):
        return adapted(tf, tf.keras.layers.StringLookup(**options), np.array(WORDS))

    everywhere(make, QUERIES)
    agree(
        lambda tf: [[str(word) for word in make(tf).get_vocabulary()], make(tf).vocabulary_size()]
    )


def test_integer_and_inverse_lookup():
    def program(tf):
        layers = tf.keras.layers
        numbers = layers.IntegerLookup(num_oov_indices=2, mask_token=0)
        numbers = adapted(
            tf, numbers, tf.data.Dataset.from_tensor_slices([5, 12, 5, 0, 40]).batch(2)
        )
        words = layers.StringLookup(vocabulary=["x", "y"], invert=True)
        found = numbers(np.array([[5, 0, 7], [-4, 40, 12]]))
        return found, numbers.get_vocabulary(), words(tf.constant([2, 0, 1, 9], tf.int64))

    agree(program)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_tokens": 5, "output_sequence_length": 3},
        {"output_sequence_length": 9, "standardize": None},
        {"split": "character", "standardize": "lower"},
        {"ngrams": 2},
        {"ngrams": (3, 1), "output_mode": "multi_hot"},
        {"output_mode": "count", "standardize": "strip_punctuation"},
        {"output_mode": "tf_idf"},
    ],
    ids=str,
)
def test_text_vectorization(options):
    def make(tf):
        return adapted(tf, tf.keras.layers.TextVectorization(**options), TEXTS)

    everywhere(make, [*TEXTS, "the dog sat"])


def test_text_vectorization_takes_a_function_and_a_dataset():
    def make(tf):
        layer = tf.keras.layers.TextVectorization(standardize=lambda x: tf.strings.upper(x))
        return adapted(tf, layer, tf.data.Dataset.from_tensor_slices(TEXTS))

    everywhere(make, TEXTS)


def test_mistakes_in_vocabularies_are_named():
    lookup = tideflow.keras.layers.StringLookup
    with pytest.raises(ValueError, match='"a" is in the vocabulary twice'):
        lookup(vocabulary=["a", "b", "a"])
    with pytest.raises(ValueError, match=r"UNK.* is reserved"):
        lookup(vocabulary=["a", "[UNK]"])
    with pytest.raises(ValueError, match=r"zebra.* is not in the vocabulary"):
        lookup(vocabulary=["a"], num_oov_indices=0)(["a", "zebra"])
    with pytest.raises(RuntimeError, match="adapt"):
        lookup()(tideflow.constant(["a"]))


def test_each_element_of_a_vector_is_a_document():
    def program(tf):
        lookup = tf.keras.layers.StringLookup(output_mode="tf_idf")
        lookup.adapt(np.array(["a", "b", "a"]))
        return lookup(tf.constant([["a", "b", "z"]]))

    agree(program)


def test_without_buckets_the_unknown_token_is_an_ordinary_one():
    def program(tf):
        lookup = tf.keras.layers.IntegerLookup(vocabulary=[-1, 1], num_oov_indices=0)
        return lookup(np.array([1, -1]))

    agree(program)


def test_a_model_is_built_before_its_vocabulary():
    def program(tf):
        vectorize = tf.keras.layers.TextVectorization(output_sequence_length=3)
        texts = tf.keras.Input((1,), dtype="string")
        model = tf.keras.Model(texts, vectorize(texts))
        if tf is tideflow:
            with pytest.raises(tf.errors.FailedPreconditionError, match="adapt"):
                model(tf.constant([["b"]]))
        vectorize.adapt(np.array(["a a b", "a b c"]), batch_size=1)
        return model(tf.constant([["c b"]]))

    agree(program)


def test_a_vocabulary_file_is_given_as_a_path(tmp_path):
    (tmp_path / "words").write_text("cat\ndog\n")
    lookup = tideflow.keras.layers.StringLookup(vocabulary=tmp_path / "words", invert=True)
    assert lookup(np.array([2, 1], np.uint8)).numpy().tolist() == [b"dog", b"cat"]
