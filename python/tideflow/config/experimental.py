"""What programs call before they start, under `tf.config.experimental`."""

from tideflow.config._devices import get_visible_devices as get_visible_devices
from tideflow.config._devices import list_logical_devices as list_logical_devices
from tideflow.config._devices import list_physical_devices as list_physical_devices
from tideflow.config._devices import set_visible_devices as set_visible_devices


def enable_op_determinism() -> None:
    """There is nothing to enable: runs repeat for one seed, build, processor and thread count."""
