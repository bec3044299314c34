import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gaze_perception import Camera, Frame
from gaze_perception.geometry.poses import pose_of, turned
from gaze_perception.geometry.registration import register

COLOR = Camera(640, 360, 460, 460, 325, 175)
DEPTHS = [
    Camera(848, 480, 425, 425, 420, 244),
    Camera(160, 120, 80, 80, 80, 60),
    Camera(640, 576, 320, 320, 320, 288, (0.1, 0.02, 0.001, 0.001)),
]


def rays(camera):
    return camera.back_project(
        np.mgrid[: camera.height, : camera.width][::-1].transpose(1, 2, 0), 1
    )


def triples(limit):
    return st.tuples(*[st.floats(-limit, limit)] * 3)


@settings(max_examples=15)
@given(camera=st.sampled_from(DEPTHS), at=triples(0.04), turn=triples(0.03), tilt=triples(0.3))
def test_a_tilted_wall_gets_its_true_depth_with_no_gaps(camera, at, turn, tilt):
    pose, normal = pose_of(at, Rotation.from_rotvec(turn).as_quat()), np.array([*tilt[:2], 1])
    measured = (2 - normal @ at) / (turned(pose, rays(camera)) @ normal)
    found = register(measured, camera, pose, COLOR)
    Frame(np.zeros((360, 640, 3), np.uint8), found, COLOR)
    true = 2 / (rays(COLOR.scaled_to(*found.shape[::-1])) @ normal)
    assert np.isfinite(found).mean() > 0.98
    assert np.abs(found / true - 1)[np.isfinite(found)].max() < 0.01


def test_the_nearer_surface_wins_and_what_it_hid_stays_unknown():
    depth_m = np.full((360, 640), 4.0, np.float32)
    depth_m[:, 300:400] = 1
    found = register(depth_m, COLOR, pose_of((0.1, 0, 0), np.eye(3)), COLOR)
    # The pillar shifts by 46 px and the wall by 11.5.
    columns = np.array([300, 330, 355, 440, 460]) * found.shape[1] // 640
    assert found[len(found) // 2, columns].tolist() == [4, np.inf, 1, 1, 4]


@pytest.mark.parametrize("value", [0, np.nan, np.inf, -np.inf])
def test_no_reading_stays_no_reading(value):
    lens = Camera(640, 360, 460, 460, 325, 175, (0.1,))
    assert np.isinf(register(np.full((480, 848), value), DEPTHS[0], np.eye(4), lens)).all()
