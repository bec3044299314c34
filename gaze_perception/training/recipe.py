"""The recipe of the shipped weights. Each stage resumes from what it finds in the work folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gaze_perception.model.design import Design
from gaze_perception.model.network import Network
from gaze_perception.preprocess import detector_image, head_crop, scene_image
from gaze_perception.runtime.int8 import measure_ranges
from gaze_perception.settings import Settings
from gaze_perception.sources.photos import Photo, hold_out
from gaze_perception.training.crops import cache_patches
from gaze_perception.training.datasets import claim
from gaze_perception.training.eye_stage import cache_faces, eye_stage, held_out_evidence
from gaze_perception.training.finder_stage import finder_stage
from gaze_perception.training.fitting import fit
from gaze_perception.training.heads import cache_heads, list_heads
from gaze_perception.training.layouts import Layouts
from gaze_perception.training.reader_stage import cache_readings, calibrate_reader, reader_stage
from gaze_perception.training.scenes import cache_scenes
from gaze_perception.training.targeting_stage import calibrate_targeting, targeting_stage
from gaze_perception.training.workers import Worker

CALIBRATION_SHARE = 0.05


@dataclass(frozen=True)
class Recipe:
    """How much of each stage to do."""

    finder_epochs: int = 4
    reader_epochs: int = 6
    targeting_epochs: int = 4
    eye_epochs: int = 40
    range_photos: int = 64


def _range_examples(photos: Sequence[Photo], count: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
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
    photos: Sequence[Photo],
    settings: Settings,
    design: Design,
    recipe: Recipe,
    worker: Worker,
    work: Path,
) -> Network:
    """Train the head finder, the head reader, the eye reader and targeting, in that order."""
    photos = hold_out(photos, CALIBRATION_SHARE, "calibration")
    torch.manual_seed(0)
    network = Network(settings.detector, settings.encoder, design).to(worker.device)
    network.reader.start_from(network.encoder)
    with worker.leader_first():
        claim(work, worker, photos, recipe, settings.detector, settings.encoder)
        scenes = cache_scenes(photos, network.detector, network.encoder, worker, work / "scenes")
    labelled = list_heads(photos, scenes, None)
    fit(finder_stage(network.finder, labelled, scenes, recipe.finder_epochs, worker), worker, work)

    with worker.leader_first():
        heads = cache_heads(photos, scenes, network.finder, work / "heads.npz")
        patches = cache_patches(photos, heads, scenes, work / "patches")
    fit(reader_stage(network, heads, patches, recipe.reader_epochs, worker), worker, work)
    network.adapt()
    calibrate_reader(network, heads, patches, worker)

    with worker.leader_first():
        readings = cache_readings(network, patches, worker, work / "readings")
        faces = cache_faces(network, heads, patches, readings, worker, work / "faces")
    if faces:
        fit(eye_stage(network.eyes, heads, faces, recipe.eye_epochs, worker), worker, work)
    evidence = held_out_evidence(network.eyes, heads, faces, readings, worker)

    layouts = Layouts(heads, scenes, readings, design.object_masking)
    fit(targeting_stage(network.targeting, layouts, recipe.targeting_epochs, worker), worker, work)
    calibrate_targeting(network.targeting, layouts, evidence, worker)

    measure_ranges(network.cpu(), _range_examples(photos, recipe.range_photos))
    return network
