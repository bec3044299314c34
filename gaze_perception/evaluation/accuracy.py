"""Scores the published output against labels. No label helps to pick a prediction."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from gaze_perception.arrays import Array
from gaze_perception.evaluation import metrics
from gaze_perception.evaluation.truth import Example
from gaze_perception.frame import Frame
from gaze_perception.geometry.boxes import ious, match
from gaze_perception.pipeline import Pipeline


def score_people(pipeline: Pipeline, examples: Sequence[Example]) -> dict[str, Array]:
    """Return each figure for each person. Heads are given for all but `heads_found`."""
    scores: dict[str, list[float]] = defaultdict(list)
    for example in tqdm(examples, "evaluating", unit="picture", disable=None):
        frame = Frame(example.read())
        size = frame.width, frame.height
        boxes_px = np.array(
            [x.head_box * (1 if x.box_in_pixels else frame.box_scale) for x in example.people]
        )
        found_px = np.array([x.head_box_px for x in pipeline(frame).gazes]).reshape(-1, 4)
        scores["heads_found"] += list(match(ious(boxes_px, found_px), minimum=0.5) >= 0)
        for person, gaze in zip(example.people, pipeline(frame, boxes_px).gazes, strict=True):
            assert gaze.heatmap is not None
            point, points = np.array(gaze.target_px) / size, person.points
            scores["auc"].append(metrics.auc(gaze.heatmap, points, *size))
            scores["average_distance"].append(metrics.average_distance(point, points))
            scores["minimum_distance"].append(metrics.minimum_distance(point, points))
            scores["angular_error_deg"].append(metrics.angular_error_deg(person.eye, point, points))
    return {name: np.array(values, float) for name, values in scores.items()}
