"""The recipe of the shipped weights. Each stage resumes from what it finds in the work folder."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gaze_perception.errors import GazeError
from gaze_perception.model.network import Network
from gaze_perception.preprocess import detector_image, head_crop, scene_image
from gaze_perception.runtime.int8 import calibrate
from gaze_perception.settings import Settings
from gaze_perception.sources.labels import Photo, read_labelled_photos
from gaze_perception.training.crops import cache_crops
from gaze_perception.training.directions import label_azimuths
from gaze_perception.training.finder_stage import train_finder
from gaze_perception.training.heads import list_heads
from gaze_perception.training.layouts import Layouts
from gaze_perception.training.reader_stage import read_crops, train_reader
from gaze_perception.training.scenes import cache_scenes
from gaze_perception.training.targeting_stage import train_targeting

LABELS = Path(__file__).with_name("labels")


@dataclass(frozen=True)
class Recipe:
    """How much of each stage to do."""

    finder_epochs: int = 8
    crops_per_head: int = 7
    reader_epochs: int = 1
    targeting_epochs: int = 10
    calibration_photos: int = 64


def load_photos(folders: Mapping[str, Path], labels: Path = LABELS) -> dict[str, list[Photo]]:
    """Return each data set's photos, without those that GazeFollow's test set also has."""
    barred = set((LABELS / "never_train_on.txt").read_text().split())
    return {
        name: [
            x for x in read_labelled_photos(folder, labels / f"{name}.csv") if x.name not in barred
        ]
        for name, folder in folders.items()
    }


def _claim(work: Path, photos: Sequence[Photo], recipe: Recipe) -> None:
    """Refuse a work folder whose caches were made for something else."""
    digest = hashlib.sha256(repr(recipe).encode())
    for x in photos:
        digest.update(f"{x.name} {x.split}".encode())
        digest.update(b"".join(a.tobytes() for a in (x.boxes, x.points, x.targets, x.depths)))
    claim = work / "recipe.sha256"
    work.mkdir(parents=True, exist_ok=True)
    if not any(work.iterdir()):
        claim.write_text(digest.hexdigest())
    if not claim.exists() or claim.read_text() != digest.hexdigest():
        raise GazeError(f"{work} holds other files, or other training. Name a new --work folder.")


def _calibration_examples(
    photos: Sequence[Photo], count: int
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    training = [photo for photo in photos if photo.split == "train"]
    for index in np.random.default_rng(0).permutation(len(training))[:count]:
        color = training[index].read()
        boxes_px = training[index].boxes * np.tile(color.shape[1::-1], 2)
        yield (
            torch.from_numpy(detector_image(color))[None],
            torch.from_numpy(scene_image(color))[None],
            torch.from_numpy(np.stack([head_crop(color, box) for box in boxes_px])),
        )


def train(
    datasets: Mapping[str, Sequence[Photo]], settings: Settings, recipe: Recipe, work: Path
) -> Network:
    """Train the head finder, the head reader and the targeting network, in that order."""
    photos = [photo for part in datasets.values() for photo in part]
    if {photo.split for photo in photos} != {"train", "val"}:
        raise GazeError(
            "Training needs labels of both splits. Mark some photos train and some val."
        )
    _claim(work, photos, recipe)
    torch.manual_seed(0)
    network = Network(settings.detector, settings.encoder, settings.cone_angle_deg)
    network.reader.start_from(network.encoder)

    scenes = cache_scenes(photos, network.detector, network.encoder, work / "scenes")
    train_finder(
        network.finder, list_heads(photos, scenes, None), scenes, recipe.finder_epochs, work
    )

    heads = list_heads(photos, scenes, network.finder)
    crops = cache_crops(
        photos, heads, scenes, network.encoder, recipe.crops_per_head, work / "crops"
    )
    azimuths = label_azimuths(heads, scenes.sizes_px)
    names = np.array([name for name, part in datasets.items() for _ in part])
    acted = names == "tv_interactions"
    train_reader(network.reader, heads, crops, azimuths, acted, recipe.reader_epochs, work)

    readings = read_crops(network.reader, crops, np.arange(len(crops.heads)))
    layouts = Layouts(heads, scenes, crops, readings)
    train_targeting(network.targeting, layouts, names, recipe.targeting_epochs, work)

    calibrate(network, _calibration_examples(photos, recipe.calibration_photos))
    return network
