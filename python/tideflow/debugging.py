"""Finding where a NaN or an infinity comes from."""

from tideflow._core import check_numerics, disable_check_numerics, enable_check_numerics

__all__ = ["check_numerics", "disable_check_numerics", "enable_check_numerics"]
