import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_perception import Camera, GazeError
from gaze_perception.geometry.boxes import distinct, ious, match, match_bodies
from gaze_perception.geometry.heatmaps import box_shares, geometric_median
from gaze_perception.preprocess import box_from_crop, box_to_crop, detector_image, head_crop

boxes = st.tuples(*[st.floats(0, 0.6)] * 2, *[st.floats(0.05, 0.4)] * 2).map(
    lambda x: np.array([x[0], x[1], x[0] + x[2], x[1] + x[3]])
)


def test_iou_and_repeats():
    some = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [0.1, 0.1, 1, 1], [5, 5, 6, 6]])
    assert ious(some[:1], some)[0] == pytest.approx([1, 1 / 3, 0.81 / 4, 0])
    assert distinct(some) == [0, 1, 3]


def test_matching_is_one_to_one_and_best_overall():
    scores = np.array([[0.9, 0.8], [0.85, 0.1], [0.2, 0.3]])
    assert match(scores, minimum=0.5).tolist() == [1, 0, -1]
    assert match(np.zeros((2, 0)), minimum=0.5).tolist() == [-1, -1]


def test_a_child_before_an_adult_keeps_its_own_body():
    heads = np.array([[0.45, 0.5, 0.55, 0.6], [0.45, 0.1, 0.55, 0.2], [0.9, 0, 1, 0.1]])
    bodies = np.array([[0.3, 0.1, 0.7, 1], [0.4, 0.5, 0.6, 1]])
    assert match_bodies(heads, bodies, np.ones(2)).tolist() == [1, 0, -1]


def test_a_cup_on_a_table_keeps_its_cells():
    shares = box_shares(np.array([[0, 0.5, 1, 1], [0.25, 0.5, 0.375, 0.75]]), 8)
    assert shares.sum((1, 2)).tolist() == [30, 2]


@given(st.lists(boxes, min_size=1, max_size=6))
def test_no_cell_is_shared_out_twice(some):
    assert box_shares(np.array(some), 16).sum(0).max() <= 1 + 1e-6


def test_the_median_stays_on_the_stronger_of_two_peaks():
    heatmap = np.zeros((64, 64))
    heatmap[16, 48], heatmap[60, 2] = 0.7, 0.3
    assert geometric_median(heatmap) == pytest.approx([48.5 / 64, 16.5 / 64], abs=0.005)


@given(st.floats(0, 640), st.floats(0, 480), st.floats(0.2, 10))
def test_projection_undoes_back_projection_at_any_resolution(x, y, depth_m):
    camera = Camera(640, 480, 610, 620, 300, 250)
    point = camera.back_project(np.array([x, y]), depth_m)
    assert point[2] == depth_m
    assert camera.scaled_to(1280, 960).project(point) == pytest.approx([2 * x, 2 * y], abs=1e-6)


def test_an_unknown_camera_sees_sixty_degrees():
    edge = Camera.assumed(640, 480).back_project(np.array([640, 240]), 1)
    assert np.degrees(np.arctan(edge[0])) == pytest.approx(30)
    with pytest.raises(GazeError, match="not calibrated"):
        Camera(640, 480, 0, 0, 0, 0)


@given(boxes, st.integers(-60, 60))
def test_a_crop_shows_the_box_where_it_says_also_over_the_edge(box, shift):
    box = (box * 300 + shift).round()
    color = np.zeros((300, 300, 3), np.uint8)
    x0, y0, x1, y1 = box.clip(0).astype(int)
    color[y0:y1, x0:x1] = 255
    assert box_from_crop(box_to_crop(box, box), box) == pytest.approx(box)
    white = head_crop(color, box)[..., 0] > 200
    shown = box.clip(0, 300)
    if (shown[2:] - shown[:2]).min() > 8:
        rows, columns = np.nonzero(white)
        found = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / 112
        assert found == pytest.approx(box_to_crop(shown, box), abs=0.03)


@pytest.mark.parametrize(
    ("size", "expected"),
    [((480, 640), (480, 640)), ((2160, 3840), (416, 736)), ((16, 9000), (288, 1120))],
)
def test_the_detector_gets_about_vga_whatever_the_input(size, expected):
    assert detector_image(np.zeros((*size, 3), np.uint8)).shape[:2] == expected
