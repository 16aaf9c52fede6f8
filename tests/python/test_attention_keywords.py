"""The attention of `tf.seq2seq` takes the keywords that all layers take."""

import pytest

import tideflow as tf


@pytest.mark.parametrize("kind", [tf.seq2seq.LuongAttention, tf.seq2seq.BahdanauAttention])
def test_a_mechanism_applies_its_activity_regularizer(kind):
    mechanism = kind(4, activity_regularizer="l2")
    mechanism([tf.ones([2, 4]), mechanism.prepare(tf.ones([2, 3, 5]))])
    assert len(mechanism.losses) == 2  # For the context and the alignments.
