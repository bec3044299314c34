"""The shipped weights, through the Python interface."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from gaze_perception import Frame, GazeError, TargetKind
from gaze_perception.geometry.boxes import ious
from gaze_perception.result import to_json
from gaze_perception.sources.sample import sample_photos

ASTRONAUT_HEAD = np.array([[215, 20, 365, 185]])


def test_the_astronaut_is_found_in_metres(pipeline, frame):
    result = pipeline(frame)
    (gaze,) = result.gazes
    assert ious(np.array([gaze.head_box_px]), ASTRONAUT_HEAD) > 0.6
    assert gaze.origin == pytest.approx((-0.057, -0.25, 1.0), abs=0.04)
    assert gaze.direction[2] < -0.7
    assert gaze.target_kind == TargetKind.ROBOT
    assert "person" in [x.label for x in result.objects]
    assert pipeline(frame) == result


@pytest.mark.parametrize("mirror", [1, -1])
def test_the_cameraman_looks_towards_his_camera(pipeline, mirror):
    (gaze, *_) = pipeline(Frame(sample_photos()[1][:, ::mirror])).gazes
    assert mirror * gaze.direction[0] > 0.5
    assert not gaze.eye_contact
    assert not gaze.has_depth


@pytest.mark.parametrize("hole", [0, np.nan, np.inf])
def test_depth_without_readings_gives_the_2d_result(pipeline, frame, hole):
    result = pipeline(replace(frame, depth_m=np.full((480, 640), hole, np.float32)))
    assert result == pipeline(replace(frame, depth_m=None))
    json.dumps(to_json(result), allow_nan=False)


def test_a_large_picture_with_small_depth_gives_the_same_metres(pipeline, frame):
    large = replace(
        frame, color=cv2.resize(frame.color, (2560, 1920)), depth_m=frame.depth_m[::2, ::2]
    )
    assert pipeline(large).gazes[0].origin == pytest.approx(
        pipeline(frame).gazes[0].origin, abs=0.02
    )


def test_nobody_is_seen_where_nobody_is(pipeline):
    from skimage import data

    noise = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    for color in (np.zeros((480, 640, 3), np.uint8), noise, data.coffee(), data.chelsea()):
        assert pipeline(Frame(color)).gazes == ()
    assert "cup" in [x.label for x in pipeline(Frame(data.coffee())).objects]


def test_given_heads_come_back_as_they_are_and_in_order(pipeline, frame):
    boxes = [(500.0, 300.0, 560.0, 380.0), tuple(ASTRONAUT_HEAD[0])]
    gazes = pipeline(frame, boxes).gazes
    assert [x.head_box_px for x in gazes] == boxes
    assert gazes[0].head_confidence < 0.5 < gazes[1].head_confidence
    assert pipeline(frame, []).gazes == ()


@pytest.mark.parametrize(
    "box",
    [(0.1, 0.1, 0.3, 0.3), (90, 90, 50, 50), (700, 0, 800, 50), (0, 0, 1e9, 9), (np.nan,) * 4],
)
def test_a_head_box_that_cannot_be_meant_is_refused(pipeline, frame, box):
    with pytest.raises(GazeError, match="in pixels"):
        pipeline(frame, [box])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"color": None}, "RGB of uint8"),
        ({"color": np.zeros((480, 640, 3))}, "RGB of uint8"),
        ({"color": np.zeros((3, 4, 3), np.uint8)}, "16 to 16384"),
        ({"depth_m": np.zeros((480, 640), np.uint16)}, "divide millimetres"),
        ({"depth_m": np.zeros((480, 848))}, "Depth is 848x480 but colour is 640x480"),
    ],
)
def test_a_wrong_frame_is_refused(frame, change, cause):
    with pytest.raises(GazeError, match=cause):
        replace(frame, **change)


def walking(frame, steps):
    for step in steps:
        color, depth_m = (np.roll(x, 6 * step, 1) for x in (frame.color, frame.depth_m))
        yield Frame(color, depth_m, frame.camera, step * 33_333_333)


def test_a_stream_follows_a_head_without_drift_and_repeats_itself(pipeline, frame):
    results = list(map(pipeline.stream(), walking(frame, range(25))))
    assert [[gaze.person_id for gaze in x.gazes] for x in results] == [[0]] * 25
    first, last = (np.array([results[index].gazes[0].head_box_px]) for index in (4, -1))
    assert ious(np.add(first, [120, 0, 120, 0]), last) > 0.8
    assert len({x.id for result in results for x in result.objects if x.label == "person"}) == 1
    assert list(map(pipeline.stream(), walking(frame, range(25)))) == results


def test_dwell_grows_and_starts_again_with_a_new_id_when_time_jumps_back(pipeline, frame):
    stream = pipeline.stream()
    gazes = [stream(replace(frame, stamp_ns=x * 10**8)).gazes[0] for x in (50, 51, 52, 53, 10)]
    assert gazes[3].target_kind in (TargetKind.ROBOT, TargetKind.OUT_OF_FRAME)
    assert [(x.person_id, x.dwell) for x in gazes] == [(0, 0), (0, 0.1), (0, 0.2), (0, 0.3), (1, 0)]


def test_ids_last_however_slow_the_camera(pipeline, frame):
    stream = pipeline.stream()
    first, second = (stream(replace(frame, stamp_ns=x * 10**9)) for x in (1, 9))
    assert first.objects == second.objects != ()
    assert second.gazes[0].person_id == 0


def test_a_stream_without_stamps_still_sees_a_newcomer(pipeline, frame):
    stream = pipeline.stream()
    assert stream(Frame(np.zeros_like(frame.color))).gazes == ()
    assert len(stream(frame).gazes) == 1
