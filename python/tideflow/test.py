"""The older ways to ask for a GPU. Tideflow computes on the CPU."""


def gpu_device_name() -> str:
    """Empty, as there is no GPU."""
    return ""


def is_gpu_available() -> bool:
    """False."""
    return False


def is_built_with_cuda() -> bool:
    """False."""
    return False


is_built_with_gpu_support = is_built_with_rocm = is_built_with_cuda
