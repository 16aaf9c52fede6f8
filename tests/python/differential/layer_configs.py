"""Passes the configs of stock layers between Keras and Tideflow."""

import json

from reference import tensorflow

import tideflow


def configs_carry_over(make):
    """Each makes the layer `make(tf)` from the other's config, as JSON, and loses nothing."""

    theirs, ours = tensorflow.keras.utils, tideflow.keras.saving

    def through(saving, serialized):
        layer = saving.deserialize_keras_object(json.loads(json.dumps(serialized)))
        return saving.serialize_keras_object(layer)

    original = theirs.serialize_keras_object(make(tensorflow))
    returned = through(theirs, through(ours, original))
    assert _essence(returned) == _essence(through(theirs, original))
    assert (
        through(theirs, ours.serialize_keras_object(make(tideflow)))["config"].keys()
        == original["config"].keys()
    )


def _essence(value):
    """Without the identities that Keras notes for shared objects."""
    if isinstance(value, (list, tuple)):
        return [_essence(item) for item in value]
    if isinstance(value, dict):
        return {key: _essence(item) for key, item in value.items() if key != "shared_object_id"}
    return value
