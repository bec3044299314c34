"""What a camera on a robot meets, through a stream with the shipped weights."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from stage import CAMERA, ODOM, astronaut, board, cameraman, cup, render

from gaze_perception import Detection, Detections, Frame, GazeError, Pipeline, Settings, TargetKind
from gaze_perception.geometry.boxes import centers, turned_boxes
from gaze_perception.geometry.poses import inverse, moved, pose_of, turned
from gaze_perception.result import EndReason, EventKind, Phase

HEAD, CUP = (-0.4, -0.3, 2.0), (0.35, 0.0, 1.7)
TABLE = [(cameraman(), HEAD), (cup(), CUP)]


@pytest.fixture
def stream_with(pipeline):
    return lambda **settings: Pipeline(pipeline.runtime, Settings(**settings)).stream()


def the_cup(result):
    return next((x for x in result.objects if x.label == "cup"), None)


@pytest.mark.parametrize("tf", [True, False])
def test_a_pan_between_two_scene_passes_leaves_no_stale_box(pipeline, tf):
    stream, ids = pipeline.stream(), set()
    for index, pan_deg in enumerate([0.0, 0.0, 0.5, 4.0, 8.0, 8.5, 8.5]):
        frame = render(TABLE, index / 30, pan_deg=pan_deg, tf=tf)
        thing = the_cup(stream(frame))
        truth = moved(render([], pan_deg=pan_deg, tf=True).poses["odom"] @ inverse(ODOM), CUP)
        assert centers(np.array(thing.box_px)) == pytest.approx(CAMERA.project(truth), abs=8)
        ids.add(thing.id)
    assert len(ids) == 1


def test_results_stand_still_in_the_target_frame_while_the_camera_pans(stream_with):
    stream = stream_with(target_frame="odom")
    for index in range(12):
        result = stream(render(TABLE, index / 30, pan_deg=0.8 * index, tf=True))
        assert (result.frame_id, result.optical.frame_id) == ("odom", "camera_color_optical_frame")
        assert result.gazes[0].origin == pytest.approx((2, 0.36, 0.3), abs=0.06)
        assert the_cup(result).center == pytest.approx((1.7, -0.35, 0), abs=0.03)


def test_without_its_transform_a_result_names_the_optical_frame(stream_with, caplog):
    stream = stream_with(target_frame="map")
    for index in range(2):
        assert stream(render(TABLE, index)).frame_id == "camera_color_optical_frame"
    (warning,) = caplog.messages
    assert "No transform links map" in warning


@pytest.mark.parametrize("by_tf", [True, False])
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_camera_on_its_side_or_head_gives_the_same_result(stream_with, turns, by_tf):
    upright = render(TABLE, tf=True)
    camera, roll = CAMERA, np.eye(4)
    for _ in range(turns):
        camera, roll = camera.turned(), pose_of((0, 0, 0), (0, 0, 0.5**0.5, 0.5**0.5)) @ roll
    images = (np.rot90(x, -turns).copy() for x in (upright.color, upright.depth_m))
    frame = Frame(*images, camera, poses={"odom": roll @ ODOM} if by_tf else {})
    result = stream_with(rotation="auto" if by_tf else 360 - 90 * turns)(frame)
    expected = stream_with()(upright)
    (gaze,), (plain,) = result.gazes, expected.gazes
    assert (result.width, result.height, gaze.target) == (frame.width, frame.height, plain.target)
    for name in ("origin", "direction", "target_point"):
        assert getattr(gaze, name) == pytest.approx(turned(roll, getattr(plain, name)), abs=1e-4)
    box = turned_boxes(np.array(plain.head_box_px), np.array([640, 480]), turns)
    assert gaze.head_box_px == pytest.approx(box, abs=0.01)
    assert gaze.heatmap == pytest.approx(np.rot90(plain.heatmap, -turns), abs=1e-5)
    assert camera.project(the_cup(result).center) == pytest.approx(
        centers(np.array(the_cup(result).box_px)), abs=0.01
    )


def test_a_lens_that_distorts_gives_the_same_metres(pipeline):
    plain = render([(astronaut(), (0.8, -0.45, 2.0))])
    lens = replace(CAMERA, distortion=(-0.3, 0.05))
    pixels = np.mgrid[:480, :640][::-1].transpose(1, 2, 0)
    where = CAMERA.project(lens.back_project(pixels, 1)).astype(np.float32)
    images = [cv2.remap(x, where, None, cv2.INTER_NEAREST) for x in (plain.color, plain.depth_m)]
    origin = pipeline(plain).gazes[0].origin
    assert pipeline(Frame(*images, lens)).gazes[0].origin == pytest.approx(origin, abs=0.02)
    assert pipeline(Frame(*images, CAMERA)).gazes[0].origin != pytest.approx(origin, abs=0.04)


@pytest.mark.parametrize("kind", ["poster", "slanted poster", "phone", "billboard"])
def test_a_picture_of_a_face_is_no_person_even_when_depth_comes_seldom(pipeline, stream_with, kind):
    frame = render([(astronaut(), (0, -0.2, 1.5))])
    depth_m = {
        "poster": np.full_like(frame.depth_m, 1.5),
        "slanted poster": np.tile(1.5 / np.linspace(0.6, 1.4, 640), (480, 1)),
        "phone": np.where(frame.depth_m < 2, 0.4, frame.depth_m),
        "billboard": frame.depth_m * 3,
    }[kind]
    frame, stream = replace(frame, depth_m=depth_m), pipeline.stream()
    assert pipeline(frame).gazes == ()
    for index in range(6):
        seldom = replace(frame, depth_m=None if index % 3 else depth_m, stamp_ns=index * 3 * 10**8)
        assert stream(seldom).gazes == ()
    assert len(stream_with(reject_pictures=False)(frame).gazes) == 1


def test_a_person_with_their_back_to_the_wall_is_a_person(pipeline):
    frame = render([(board(4, 4), (0, 0, 2.15)), (astronaut(), HEAD)])
    assert pipeline(frame).gazes[0].origin[2] == pytest.approx(2)


@pytest.mark.parametrize("wall_m", [0.8, 3])
def test_a_person_too_near_for_the_sensor_has_no_depth_and_not_the_walls(pipeline, wall_m):
    frame = render([(board(9, 9), (0, 0, wall_m)), (astronaut(), (0, 0, 0.45))])
    (gaze,) = pipeline(replace(frame, depth_m=frame.depth_m * (frame.depth_m > 0.5))).gazes
    assert (gaze.has_depth, gaze.origin) == (False, (0, 0, 0))


def test_the_origin_stays_on_a_face_that_a_hand_passes(pipeline):
    stream, hand = pipeline.stream(), board(0.08, 0.1, (205, 150, 125))
    for index, x in enumerate(np.linspace(-0.3, 0.3, 25)):
        frame = render([(astronaut(), (0, -0.2, 1.5)), (hand, (x, -0.12, 1.2))], index / 30)
        assert [(x.person_id, x.origin[2]) for x in stream(frame).gazes] == [
            (0, pytest.approx(1.5))
        ]


@pytest.mark.parametrize("hidden", [True, False])
def test_an_object_stays_while_a_hand_hides_it_and_goes_when_it_is_taken(pipeline, hidden):
    stream, hand = pipeline.stream(), (board(0.3, 0.3, (205, 150, 125)), (0.31, 0, 1.5))
    before = [the_cup(stream(render(TABLE, x))) for x in (0, 0.6)]
    for seconds in (1.2, 2.5, 4):
        during = the_cup(stream(render([*TABLE, hand] if hidden else TABLE[:1], seconds)))
        assert during == (before[1] if hidden else None)
    assert the_cup(stream(render(TABLE, 5))).id == before[0].id


def test_the_robots_own_detections_keep_their_ids_and_replace_ours(pipeline):
    box = (
        *CAMERA.project(np.subtract(CUP, (0.12, 0.14, 0))),
        *CAMERA.project(np.add(CUP, (0.12, 0.14, 0))),
    )
    things = Detection("a7", "mug", 0.9, box), Detection("b2", "valve", center=(3, 0, 0.5))
    stream, seen = pipeline.stream(), []
    for index in range(3):  # The detector is slower than the camera, which pans meanwhile.
        frame = render(TABLE, index / 10, pan_deg=4.0 * index, tf=True)
        frame = replace(frame, detections=Detections(1, things[:: (-1) ** index]))
        result = stream(frame)
        mug, valve = (next(x for x in result.objects if x.external_id == y) for y in ("a7", "b2"))
        to_stage = ODOM @ inverse(frame.poses["odom"])
        assert moved(to_stage, mug.center) == pytest.approx(CUP, abs=0.02)
        assert moved(to_stage, valve.center) == pytest.approx((3, 0, 0.5))
        assert the_cup(result) is None
        seen.append((mug.id, valve.id, mug.label))
    assert len(set(seen)) == 1
    assert {"a7", "b2"} <= {x.external_id for x in pipeline(frame).objects}


def test_a_look_at_a_region_out_of_view_is_shared_with_the_robots_gaze(stream_with, tmp_path):
    (tmp_path / "room.yaml").write_text(
        "regions:\n"
        "  right: {frame: odom, xyz: [1.6, -1.8, -0.7], size: [0.6, 0.6, 0.1]}\n"
        "  left: {frame: odom, xyz: [1.6, 1.8, -0.7], size: [0.6, 0.6, 0.1]}\n"
        "transforms:\n"
        "  camera_color_optical_frame: {parent: odom, rpy: [-1.5708, 0, -1.5708]}\n"
        "  eyes: {parent: odom, rpy: [0, 0.28, -0.84]}\n"
    )
    stream = stream_with(regions_file=tmp_path / "room.yaml", robot_gaze_frame="eyes")
    frames = (render([(cameraman(), (0.8, -0.3, 2))], x / 10) for x in range(5))
    results = list(map(stream, frames))
    assert results[0].regions[0].pose[:3, 3] == pytest.approx((1.8, 0.7, 1.6), abs=1e-3)
    events = [event for result in results for event in result.events]
    assert [(x.kind, x.target_kind, x.target_label, x.person_ids) for x in events] == [
        (EventKind.LOOK, TargetKind.REGION, "right", (0,)),
        (EventKind.JOINT_ATTENTION, TargetKind.REGION, "right", (0, -1)),
    ]


@pytest.mark.parametrize(
    ("next_sec", "reason"),
    [(1, EndReason.TIME_JUMP), (500, EndReason.TIME_JUMP), (55, EndReason.LOST)],
)
def test_an_event_ends_when_time_jumps_or_the_camera_pauses(pipeline, frame, next_sec, reason):
    stream = pipeline.stream()
    stamps = [round(x * 1e9) for x in (50, 50.2, 50.4, next_sec)]
    start, end = (x for stamp in stamps for x in stream(replace(frame, stamp_ns=stamp)).events)
    assert (start.kind, start.phase) == (EventKind.EYE_CONTACT, Phase.START)
    assert (end.event_id, end.end_reason, end.duration) == (start.event_id, reason, 0.4)
    assert stream.finish() == []


def test_a_crowd_past_the_limit_is_cut_to_the_nearest_and_named(stream_with, caplog):
    crowd = [(astronaut(), (x, -0.3, z)) for x, z in ((-0.6, 1.8), (0, 2.8), (0.6, 2))]
    gazes = stream_with(max_people=2)(render(crowd)).gazes
    assert sorted(x.origin[2] for x in gazes) == pytest.approx([1.8, 2])
    assert "Raise max_people" in caplog.text


def test_a_rejected_picture_comes_back_when_the_setting_is_turned_off(pipeline, frame):
    stream, flat = pipeline.stream(), replace(frame, depth_m=np.ones_like(frame.depth_m))
    assert stream(flat).gazes == ()
    stream.settings = Settings(reject_pictures=False)
    assert len(stream(replace(flat, stamp_ns=10**8)).gazes) == 1


def test_a_turned_camera_stays_turned_through_a_gap_in_tf(pipeline):
    upright, stream = render(TABLE), pipeline.stream()
    frame = Frame(upright.color[::-1, ::-1], upright.depth_m[::-1, ::-1], CAMERA)
    first = stream(replace(frame, poses={"odom": np.diag([-1, -1, 1, 1]) @ ODOM}))
    second = stream(replace(frame, stamp_ns=10**9))
    assert second.objects == first.objects
    assert second.gazes[0].origin == pytest.approx(first.gazes[0].origin, abs=0.01)


def test_images_stamped_with_a_body_frame_that_pitches_are_not_turned(pipeline):
    frame = render(TABLE)
    pitched = {"base_link": pose_of((0, 0, 0), (0, -np.sin(0.4), 0, np.cos(0.4)))}
    assert (
        pipeline(replace(frame, frame_id="camera_link", poses=pitched)).gazes
        == pipeline(frame).gazes
    )


def test_someone_else_after_a_pause_of_the_camera_gets_a_new_id(pipeline):
    stream = pipeline.stream()
    results = [stream(render([(who(), HEAD)], at)) for who, at in ((astronaut, 0), (cameraman, 8))]
    assert [x.gazes[0].person_id for x in results] == [0, 1]


def test_a_detector_whose_ids_change_leaves_no_ghosts(pipeline):
    stream = pipeline.stream()
    for index in range(4):
        box = Detection(f"id{index}", "box", center=np.add(CUP, (0, 0, 0.1)), size=np.full(3, 0.2))
        result = stream(replace(render(TABLE, index), detections=Detections(0, (box,))))
    assert [x.external_id for x in result.objects if x.external_id] == ["id3"]
    with pytest.raises(GazeError, match="3 finite numbers"):
        Detection("a", "box", center=(0, 0, np.nan))
