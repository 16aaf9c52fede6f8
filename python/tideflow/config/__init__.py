"""Devices, threads, instruction sets and eager execution."""

from tideflow._core import available_instruction_sets as available_instruction_sets
from tideflow._core import functions_run_eagerly as functions_run_eagerly
from tideflow._core import instruction_set as instruction_set
from tideflow._core import run_functions_eagerly as run_functions_eagerly
from tideflow.config import experimental as experimental
from tideflow.config import threading as threading
from tideflow.config._devices import PhysicalDevice as PhysicalDevice
from tideflow.config._devices import list_physical_devices as list_physical_devices
