"""Times the pipeline and its baseline."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, cycle, islice
from typing import Any

import numpy as np

from gaze_perception.arrays import Array
from gaze_perception.errors import GazeError
from gaze_perception.frame import Frame
from gaze_perception.model.pretrained import DETECTOR

CAMERA_HZ = 30


def as_camera(frames: Sequence[Frame]) -> Iterator[Frame]:
    """Play frames back and forth without end, stamped as a 30 Hz camera would."""
    for index, frame in zip(count(1), cycle([*frames, *frames[-2:0:-1]])):
        yield replace(frame, stamp_ns=index * 1_000_000_000 // CAMERA_HZ)


def times_ms(process: Callable[[Frame], Any], frames: Iterable[Frame], runs: int) -> Array:
    """Time `runs` frames, after two that warm the caches."""
    times = []
    for frame in islice(frames, runs + 2):
        start = time.perf_counter()
        process(frame)
        times.append(time.perf_counter() - start)
    return np.multiply(times[2:], 1000)


def load_baseline(*, on_gpu: bool) -> Callable[[Frame], Any]:
    """Return the paper's first stage as transformers runs it: eager fp32, its own preprocessing."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import torch

    try:
        import transformers
    except ImportError as error:
        raise GazeError("The baseline needs transformers: pip install '.[benchmark]'.") from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    device = "cuda" if on_gpu else "cpu"
    processor = transformers.AutoImageProcessor.from_pretrained(DETECTOR)
    model = transformers.DetrForObjectDetection.from_pretrained(DETECTOR).eval().to(device)

    @torch.inference_mode()
    def detect(frame: Frame) -> Any:
        return model(**processor(images=frame.color, return_tensors="pt").to(device)).logits.cpu()

    return detect
