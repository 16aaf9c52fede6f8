"""Devices, threads, instruction sets and eager execution."""

from tideflow._core import available_instruction_sets as available_instruction_sets
from tideflow._core import functions_run_eagerly as functions_run_eagerly
from tideflow._core import instruction_set as instruction_set
from tideflow._core import run_functions_eagerly as run_functions_eagerly
from tideflow.config import experimental as experimental
from tideflow.config import threading as threading
from tideflow.config._devices import LogicalDevice as LogicalDevice
from tideflow.config._devices import LogicalDeviceConfiguration as LogicalDeviceConfiguration
from tideflow.config._devices import PhysicalDevice as PhysicalDevice
from tideflow.config._devices import get_visible_devices as get_visible_devices
from tideflow.config._devices import list_logical_devices as list_logical_devices
from tideflow.config._devices import list_physical_devices as list_physical_devices
from tideflow.config._devices import (
    set_logical_device_configuration as set_logical_device_configuration,
)
from tideflow.config._devices import set_soft_device_placement as set_soft_device_placement
from tideflow.config._devices import set_visible_devices as set_visible_devices

experimental_functions_run_eagerly = functions_run_eagerly
experimental_run_functions_eagerly = run_functions_eagerly
