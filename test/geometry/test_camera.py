import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_perception import Camera, GazeError


def within(*limits):
    return st.tuples(*(st.floats(-x, x) for x in limits))


@st.composite
def cameras(draw):
    fisheye = draw(st.booleans())
    rational = within(0.1, 0.03, 0.005, 0.005, 0.01, 0.05, 0.02, 0.01)
    lens = draw(within(0.05, 0.02, 0.01, 0.005) if fisheye else rational | st.just(()))
    pinhole = np.add((560, 560, 320, 240), draw(within(60, 60, 20, 20)))
    return Camera(640, 480, *pinhole.tolist(), lens, fisheye)


PIXELS = np.mgrid[0:641:80, 0:481:80].reshape(2, -1).T.astype(float)


@given(camera=cameras(), depth_m=st.floats(0.1, 20))
def test_pixels_survive_a_round_trip_and_agree_with_opencv(camera, depth_m):
    points_m = camera.back_project(PIXELS, depth_m)
    assert points_m[:, 2] == pytest.approx(depth_m)
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    project = cv2.fisheye.projectPoints if camera.fisheye else cv2.projectPoints
    lens = np.array(camera.distortion or [0.0] * 4)
    theirs = project(points_m[None], *np.zeros((2, 3)), matrix, lens)[0].reshape(-1, 2)
    assert camera.project(points_m) == pytest.approx(theirs, abs=1e-4)
    assert theirs == pytest.approx(PIXELS, abs=0.01)


@given(camera=cameras())
def test_a_turned_or_scaled_camera_shows_the_turned_or_scaled_picture(camera):
    points_m, (x, y) = camera.back_project(PIXELS, 2), PIXELS.T
    turned = camera.turned().project(points_m[:, [1, 0, 2]] * (-1, 1, 1))
    assert turned == pytest.approx(np.column_stack([480 - y, x]), abs=0.01)
    assert camera.scaled_to(320, 240).project(points_m) == pytest.approx(PIXELS / 2, abs=0.01)


@given(camera=cameras(), angle=st.floats(1.1, np.pi), roll=st.floats(0, 2 * np.pi))
def test_nothing_far_outside_the_view_folds_back_into_it(camera, angle, roll):
    across = np.sin(angle) * np.array([np.cos(roll), np.sin(roll)])
    assert not camera.sees([*across, np.cos(angle)])


@given(camera=cameras(), shape=st.sampled_from([(), (0,), (3,), (2, 3)]))
def test_any_number_of_points_keeps_its_shape(camera, shape):
    points_m = camera.back_project(np.ones((*shape, 2)), 1)
    assert (points_m.shape, camera.project(points_m).shape) == ((*shape, 3), (*shape, 2))


@pytest.mark.parametrize("numbers", [(0, 0, 0, 0), (500, 500, np.nan, 240)])
def test_an_uncalibrated_camera_is_refused(numbers):
    with pytest.raises(GazeError, match="not calibrated"):
        Camera(640, 480, *numbers)
