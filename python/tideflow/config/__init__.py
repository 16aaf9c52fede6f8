"""Devices, threads, instruction sets and eager execution."""

from typing import NamedTuple

from tideflow._core import available_instruction_sets as available_instruction_sets
from tideflow._core import functions_run_eagerly as functions_run_eagerly
from tideflow._core import instruction_set as instruction_set
from tideflow._core import run_functions_eagerly as run_functions_eagerly
from tideflow.config import threading as threading


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The devices of this type, such as "CPU" or "GPU", or of any. There is one, the CPU."""
    cpu = PhysicalDevice("/physical_device:CPU:0", "CPU")
    return [cpu] if device_type in (None, "CPU") else []
