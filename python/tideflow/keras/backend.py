"""Backend helpers."""
