"""Arrays on disk that are filled once, item by item, and resume where they stopped."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from tqdm import tqdm

from gaze_perception.arrays import Array
from gaze_perception.files import replacing

_ITEMS_PER_SAVE = 200


def cached(
    folder: Path, rows: int, items: int, compute: Callable[[int], Mapping[str, Array]]
) -> dict[str, Array]:
    """Return the arrays of `compute(0)` ... `compute(items - 1)`, joined into `rows` rows each."""
    progress = folder / "progress.txt"
    done, row = map(int, progress.read_text().split()) if progress.exists() else (0, 0)
    folder.mkdir(parents=True, exist_ok=True)
    arrays = {path.stem: np.load(path, mmap_mode="r+") for path in folder.glob("*.npy") if done}
    for item in tqdm(range(done, items), folder.name, items, initial=done, smoothing=0.02):
        for name, values in compute(item).items():
            if name not in arrays:
                shape = (rows, *values.shape[1:])
                arrays[name] = np.lib.format.open_memmap(
                    folder / f"{name}.npy", "w+", values.dtype, shape
                )
            arrays[name][row : row + len(values)] = values
        row += len(values)
        if (item + 1) % _ITEMS_PER_SAVE == 0 or item + 1 == items:
            for array in arrays.values():
                array.flush()
            with replacing(progress) as draft:
                draft.write_text(f"{item + 1} {row}")
    return {name: np.asarray(array) for name, array in arrays.items()}
