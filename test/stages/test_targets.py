"""How a heatmap becomes a target. The network's output is drawn by hand here."""

from types import SimpleNamespace

import numpy as np
import pytest

from gaze_perception import Camera, Frame, Settings, TargetKind
from gaze_perception.geometry.heatmaps import cell_points
from gaze_perception.geometry.poses import pose_of, unit
from gaze_perception.result import SceneObject
from gaze_perception.stages.heads import Head
from gaze_perception.stages.places import Place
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


def gaze_at(
    point,
    *,
    blur=0.03,
    outside=0.1,
    contact=0.0,
    sure=1.0,
    last=None,
    direction=(1, 0, 0),
    regions=(),
    others=(),
    **settings,
):
    labels, boxes, depths = map(np.array, zip(*THINGS, strict=True))
    objects = {
        row: SceneObject(
            10 + row, "", str(label), sure, boxes[row] * 100, True, (0, 0, depths[row]), ()
        )
        for row, label in enumerate(labels)
    }
    ones = np.ones(4)
    scene = Scene(ones, ones, boxes, ones, ones, boxes, ones, depths, objects, others)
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
            (last, 1) if isinstance(last, TargetKind) else last,
        ),
        Head(np.array([80.0, 5, 90, 15]), 1, AHEAD, 25, -9, 2.9, 1, 1),
    ]
    heatmap = np.exp(-((cell_points(64) - point) ** 2).sum(1) / (2 * blur**2))
    outputs = [
        [heatmap / heatmap.sum()] * 2,
        [unit(direction)] * 2,
        [outside] * 2,
        [contact] * 2,
    ]
    return find_targets(
        SimpleNamespace(run=lambda *_: outputs), FRAME, scene, heads, Settings(**settings), regions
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


def test_the_last_target_stays_until_another_is_clearly_likelier():
    edge, table = (0.562, 0.75), (TargetKind.OBJECT, 12)
    assert gaze_at(edge).target_label == "cup"
    assert gaze_at(edge, last=table).target == table
    assert gaze_at((0.5, 0.75), last=table).target_label == "cup"


def test_candidate_labels_narrow_the_objects_but_not_the_people():
    gaze = gaze_at((0.5, 0.75), candidate_labels=["Dining Table", "book"])
    assert [x.label for x in gaze.candidates] == ["dining table"]
    assert gaze_at((0.85, 0.1), candidate_labels="book").target_kind == TargetKind.PERSON


EYES = np.array([-0.7, -0.8, 2])


def region(center, size=0.3, kind=TargetKind.REGION, key=0):
    return Place(kind, key, f"place {key}", pose_of(center, np.eye(3)), np.full(3, size))


@pytest.mark.parametrize("center", [(-3, -0.8, 2), (0, 1.2, 0), (1, 0, -2)])
def test_a_region_out_of_view_is_a_target_when_the_gaze_meets_it(center):
    regions = [region(center), region((-0.7, -4, 2), key=1)]
    gaze = gaze_at((0.5, 0.75), outside=0.7, direction=center - EYES, regions=regions)
    assert (gaze.target, gaze.target_label) == ((TargetKind.REGION, 0), "place 0")
    assert gaze.target_point == pytest.approx(center, abs=0.05)
    assert gaze.candidates[0].probability == gaze.target_confidence > 0.7
    assert sum(x.probability for x in gaze.candidates) <= 1
    away = gaze_at((0.5, 0.75), outside=0.7, direction=(0, 0, 1), regions=regions)
    assert away.target_kind == TargetKind.OUT_OF_FRAME


def test_an_object_in_the_way_wins_over_a_region_behind_it():
    center = np.array([2.1, 3.9, 0])
    gaze = gaze_at((0.5, 0.75), outside=0.03, direction=center - EYES, regions=[region(center)])
    assert [x.label for x in gaze.candidates[:2]] == ["cup", "place 0"]
    assert gaze.target_label == "cup"


def test_a_region_in_view_takes_the_heatmap_where_it_lies():
    gaze = gaze_at((0.5, 0.3), regions=[region((0, -0.6, 3), 0.5)])
    assert gaze.target == (TargetKind.REGION, 0)
    assert gaze.target_point == pytest.approx((0, -0.6, 3), abs=0.26)


@pytest.mark.parametrize(("aim", "kind"), [(0, TargetKind.ROBOT), (0.8, TargetKind.REGION)])
def test_the_camera_and_a_screen_below_it_go_to_whichever_is_nearer(aim, kind):
    options = {"outside": 0.9, "contact": 0.5, "regions": [region((0, 0.8, 0))]}
    gaze = gaze_at((0.5, 0.75), direction=(0, aim, 0) - EYES, **options)
    assert (gaze.target_kind, gaze.eye_contact) == (kind, kind == TargetKind.ROBOT)


def test_the_robots_face_takes_eye_contact_from_the_camera():
    options = {"outside": 0.9, "regions": [region((-3, 0, 1), kind=TargetKind.ROBOT, key=-1)]}
    gaze = gaze_at((0.5, 0.75), direction=(-3, 0, 1) - EYES, **options)
    assert (gaze.target_kind, gaze.eye_contact) == (TargetKind.ROBOT, True)
    assert gaze.target_point == pytest.approx((-3, 0, 1), abs=0.05)
    at_lens = gaze_at((0.5, 0.75), direction=-EYES, contact=0.8, **options)
    assert (at_lens.target_kind, at_lens.eye_contact) == (TargetKind.OUT_OF_FRAME, False)


def test_another_detectors_object_counts_out_of_view_too():
    valve = SceneObject(40, "v1", "valve", 1, (0, 0, 0, 0), True, (-3, 0, 2), (0.1,) * 3)
    gaze = gaze_at((0.5, 0.75), outside=0.8, direction=(-3, 0, 2) - EYES, others=(valve,))
    assert (gaze.target, gaze.target_label) == ((TargetKind.OBJECT, 40), "valve")


@pytest.mark.parametrize(
    "place",
    [
        region((0, 0, 0), kind=TargetKind.ROBOT, key=-1),  # around the lens
        region((0, -1.2, 6), 1),  # behind the wall
        region((-0.4, -0.6, 2), 1.5),  # around the person
    ],
)
def test_a_region_that_the_picture_does_not_really_show_leaves_the_heatmap_alone(place):
    assert gaze_at((0.5, 0.3), outside=0.02, regions=[place]).target_kind == TargetKind.SURFACE


def test_on_a_region_that_runs_out_of_the_picture_point_and_pixel_agree():
    shelf = Place(
        TargetKind.REGION, 0, "shelf", pose_of((1, -0.6, 3), np.eye(3)), np.array([3, 0.6, 0.1])
    )
    for outside, direction in ((0.1, (1, 0, 0)), (0.55, (-1, 0, 0))):
        gaze = gaze_at((0.5, 0.3), outside=outside, direction=direction, regions=[shelf])
        assert gaze.target_label == "shelf"
        assert FRAME.camera.project(gaze.target_point) == pytest.approx(gaze.target_px)
