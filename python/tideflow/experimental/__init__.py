"""What TensorFlow keeps under `tf.experimental`."""

from tideflow.experimental import dlpack as dlpack
