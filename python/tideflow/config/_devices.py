"""The devices that there are."""

from typing import NamedTuple

from tideflow.errors import InvalidArgumentError


class PhysicalDevice(NamedTuple):
    """A processor of the machine."""

    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The devices of this type, such as "CPU" or "GPU", or of any. There is one, the CPU."""
    cpu = PhysicalDevice("/physical_device:CPU:0", "CPU")
    return [cpu] if device_type in (None, "CPU") else []


class LogicalDevice(NamedTuple):
    """A device by the name that `tf.device` takes."""

    name: str
    device_type: str


class LogicalDeviceConfiguration(NamedTuple):
    """Stands for one logical device. The CPU's have no settings."""


_logical_cpus: list[LogicalDeviceConfiguration] = []


def set_logical_device_configuration(
    device: PhysicalDevice, logical_devices: list[LogicalDeviceConfiguration]
) -> None:
    """Shows the CPU as so many devices, on each of which `MirroredStrategy()` has a replica."""
    if [device] != list_physical_devices():
        raise InvalidArgumentError(f"the CPU is the only device; got {device}.")
    _logical_cpus[:] = logical_devices


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The CPU, or the devices that it was configured as."""
    count = max(len(_logical_cpus), 1) * len(list_physical_devices(device_type))
    return [LogicalDevice(f"/device:CPU:{index}", "CPU") for index in range(count)]


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The same as `list_physical_devices`: the CPU cannot be hidden."""
    return list_physical_devices(device_type)


def set_visible_devices(
    devices: PhysicalDevice | list[PhysicalDevice], device_type: str | None = None
) -> None:
    """Accepts what leaves the CPU visible, such as `set_visible_devices([], "GPU")`."""
    wanted = [devices] if isinstance(devices, PhysicalDevice) else list(devices)
    if wanted != list_physical_devices(device_type):
        raise InvalidArgumentError(
            f"the CPU is the only device, and is always visible; got {wanted}."
        )


def set_soft_device_placement(enabled: bool) -> None:
    """Accepts True: what asks for another device always runs on the CPU."""
    if not enabled:
        raise InvalidArgumentError("soft device placement cannot be turned off.")
