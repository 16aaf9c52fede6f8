"""A dataset of the images in a folder."""

from collections.abc import Sequence
from typing import Any

from tideflow._core.data import ImageFolderDataset, _image_folder
from tideflow._files import PathLike


def image_dataset_from_directory(
    directory: PathLike,
    labels: str | Sequence[int] | None = "inferred",
    label_mode: str | None = "int",
    class_names: Sequence[str] | None = None,
    color_mode: str = "rgb",
    batch_size: int | None = 32,
    image_size: Sequence[int] = (256, 256),
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    interpolation: str = "bilinear",
    follow_links: bool = False,
    *,
    verbose: bool = True,
    **unsupported: Any,
) -> Any:
    """Batches of PNG and JPEG images and their labels, from one subfolder for each class.

    The dataset has `class_names` and `file_paths`. `subset="both"` gives a list of two datasets.
    """
    defaults: dict[str, list[Any]] = {
        "crop_to_aspect_ratio": [False],
        "pad_to_aspect_ratio": [False],
        "data_format": [None, "channels_last"],
        "format": ["tf"],
    }
    for name, value in unsupported.items():
        if value not in defaults.get(name, []):
            raise ValueError(f"Tideflow does not support `{name}={value!r}`.")
    if isinstance(labels, str) and labels != "inferred":
        raise ValueError(f'`labels` must be "inferred", a list or None, not "{labels}".')
    if bool(validation_split) != bool(subset):
        raise ValueError("pass both `validation_split` and `subset`, or neither.")

    def part(name: str) -> ImageFolderDataset:
        return _image_folder(
            directory,
            None if isinstance(labels, str) or label_mode is None else labels,
            None if labels is None else label_mode,
            class_names,
            color_mode,
            batch_size,
            image_size,
            shuffle,
            seed,
            validation_split or 0,
            name,
            interpolation.lower(),
            follow_links,
        )

    names = ["training", "validation"] if subset == "both" else [subset or "training"]
    parts = [part(name) for name in names]
    if verbose:
        classes = len(parts[0].class_names)
        belonging = f" belonging to {classes} classes" if classes else ""
        print(f"Found {parts[0]._file_count} files{belonging}.")
        for name, dataset in zip(names if subset else [], parts, strict=False):
            print(f"Using {len(dataset.file_paths)} files for {name}.")
    return parts if subset == "both" else parts[0]
