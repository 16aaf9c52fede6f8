"""The older ways to ask for a GPU. Tideflow computes on the CPU."""


def gpu_device_name() -> str:
    return ""


def is_gpu_available() -> bool:
    return False


def is_built_with_cuda() -> bool:
    return False
