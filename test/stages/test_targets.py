"""How a heatmap becomes a target. The network's output is drawn by hand here."""

from types import SimpleNamespace

import numpy as np
import pytest

from gaze_perception import Camera, Frame, Settings, TargetKind
from gaze_perception.geometry.heatmaps import cell_points
from gaze_perception.result import SceneObject
from gaze_perception.stages.heads import Head
from gaze_perception.stages.scene import Scene
from gaze_perception.stages.targets import find_targets

THINGS = [  # label, box, depth
    ("person", (0.0, 0.0, 0.3, 1.0), 2.0),
    ("person", (0.7, 0.0, 1.0, 0.6), 3.0),
    ("dining table", (0.35, 0.6, 1.0, 1.0), 1.8),
    ("cup", (0.45, 0.7, 0.55, 0.8), 1.5),
]
FRAME = Frame(
    np.zeros((100, 100, 3), np.uint8), np.full((100, 100), 4.0), Camera(100, 100, 100, 100, 50, 50)
)
AHEAD = np.array([0.0, 0, -1])


def gaze_at(point, *, blur=0.03, outside=0.1, contact=0.0, sure=1.0, last=None):
    labels, boxes, depths = map(np.array, zip(*THINGS, strict=True))
    objects = {
        row: SceneObject(
            10 + row, "", str(label), sure, boxes[row] * 100, True, (0, 0, depths[row]), ()
        )
        for row, label in enumerate(labels)
    }
    ones = np.ones(4)
    scene = Scene(ones, ones, boxes, ones, ones, boxes, ones, depths, objects)
    heads = [
        Head(
            np.array([10.0, 5, 20, 15]),
            1,
            AHEAD,
            25,
            0,
            2.0,
            0,
            0,
            None if last is None else (last, 1),
        ),
        Head(np.array([80.0, 5, 90, 15]), 1, AHEAD, 25, -9, 2.9, 1, 1),
    ]
    heatmap = np.exp(-((cell_points(64) - point) ** 2).sum(1) / (2 * blur**2))
    outputs = [
        [heatmap / heatmap.sum()] * 2,
        [np.array([1.0, 0, 0])] * 2,
        [outside] * 2,
        [contact] * 2,
    ]
    return find_targets(
        SimpleNamespace(run=lambda *_: outputs), FRAME, scene, heads, Settings()
    ).gazes[0]


def test_a_cup_wins_over_its_table_and_the_direction_points_at_it():
    gaze = gaze_at((0.5, 0.75))
    assert (gaze.target_kind, gaze.target_id, gaze.target_label) == (TargetKind.OBJECT, 13, "cup")
    assert [x.label for x in gaze.candidates] == ["cup", "dining table"]
    assert gaze.origin == pytest.approx((-0.7, -0.8, 2))
    assert gaze.target_point == pytest.approx((0, 0.375, 1.5), abs=0.01)
    way = np.subtract(gaze.target_point, gaze.origin)
    assert gaze.direction == pytest.approx(way / np.linalg.norm(way))
    assert gaze.direction_sigma_rad == pytest.approx(0.2)
    assert sum(x.probability for x in gaze.candidates) == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(("point", "depth_m"), [((0.85, 0.1), 2.9), ((0.85, 0.4), 3.0)])
def test_a_head_and_its_body_are_one_person(point, depth_m):
    gaze = gaze_at(point)
    assert (gaze.target_kind, gaze.target_id) == (TargetKind.PERSON, 1)
    assert gaze.target_point[2] == pytest.approx(depth_m)


@pytest.mark.parametrize("point", [(0.5, 0.3), (0.15, 0.6)])
def test_a_bare_wall_and_ones_own_body_are_surfaces(point):
    gaze = gaze_at(point)
    assert (gaze.target_kind, gaze.target_id, gaze.candidates) == (TargetKind.SURFACE, -1, ())
    assert gaze.target_point[2] == 4


def test_a_vague_heatmap_is_unknown():
    gaze = gaze_at((0.2, 0.2), blur=0.5)
    assert (gaze.target_kind, gaze.has_target_point) == (TargetKind.UNKNOWN, False)


@pytest.mark.parametrize(
    ("sure", "outside", "last", "kind"),
    [
        (0.7, 0.1, None, TargetKind.PERSON),
        (0.7, 0.45, None, TargetKind.UNKNOWN),
        (0.7, 0.45, TargetKind.UNKNOWN, TargetKind.UNKNOWN),
        (0.7, 0.55, TargetKind.PERSON, TargetKind.PERSON),
        (0.7, 0.45, TargetKind.OUT_OF_FRAME, TargetKind.OUT_OF_FRAME),
    ],
)
def test_doubts_multiply_into_unknown_and_a_stream_does_not_flicker(sure, outside, last, kind):
    gaze = gaze_at((0.85, 0.4), sure=sure, outside=outside, last=last)
    assert gaze.candidates[0].probability == pytest.approx(sure * (1 - outside), abs=0.01)
    assert gaze.target_kind == kind


def test_out_of_frame_keeps_the_direction_and_the_best_pixel():
    gaze = gaze_at((0.5, 0.75), outside=0.8)
    assert (gaze.target_kind, gaze.has_target_point) == (TargetKind.OUT_OF_FRAME, False)
    assert gaze.direction == (1, 0, 0)
    assert gaze.target_px == pytest.approx((50, 75), abs=1)


def test_eye_contact_comes_first_and_points_at_the_camera():
    gaze = gaze_at((0.5, 0.75), outside=0.9, contact=0.8)
    assert (gaze.target_kind, gaze.target_point) == (TargetKind.ROBOT, (0, 0, 0))
    assert gaze.direction == pytest.approx(-np.array(gaze.origin) / np.linalg.norm(gaze.origin))
    assert (gaze.eye_contact, gaze.target_confidence) == (True, 0.8)
