import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gaze_perception.geometry import cone

ANGLE = math.radians(120)
coordinates = st.floats(-1.5, 1.5)
rays = st.tuples(coordinates, coordinates).map(lambda xy: torch.tensor([*xy, 1.0]))
directions = (
    st.tuples(coordinates, coordinates, coordinates)
    .map(torch.tensor)
    .filter(lambda x: x.norm() > 0.1)
    .map(cone.unit)
)


def test_scores_are_cosines_inside_the_cone_and_zero_outside():
    angles = torch.deg2rad(torch.tensor([0.0, 45, 59, 61, 180]))
    points = torch.stack([3 * angles.cos(), 3 * angles.sin(), torch.zeros(5)], 1) + 1
    scores = cone.cone_scores(
        torch.ones(1, 3), torch.tensor([[2.0, 0, 0]]), points, angle_rad=ANGLE
    )
    assert scores[0].tolist() == pytest.approx([1, 0.7071, 0.5150, 0, 0], abs=1e-4)


def test_depth_tells_apart_points_on_one_ray_and_a_point_without_it_is_scored_in_2d():
    head, gaze = torch.tensor([[0.0, 0, 1]]), torch.tensor([[0.5, 0, -1]]) / 1.25**0.5
    ray = torch.tensor([[0.5, 0, 1]] * 3)
    depths = torch.tensor([1.0, 5, 0])
    scores = cone.object_scores(head, torch.tensor([2.0]), gaze, ray, depths, angle_rad=ANGLE)
    assert scores[0].tolist() == pytest.approx([1, 0, 1], abs=1e-5)
    flat = cone.object_scores(head, torch.tensor([0.0]), gaze, ray, depths, angle_rad=ANGLE)
    assert flat[0].tolist() == pytest.approx([1, 1, 1], abs=1e-5)


@given(rays)
def test_eye_contact_anywhere_points_at_the_camera_and_has_a_uniform_2d_cone(ray):
    direction = cone.to_optical(torch.tensor([0.0, 0, -1]), ray)
    assert torch.allclose(direction, -ray / ray.norm(), atol=1e-5)
    others = torch.tensor([[2.0, 0, 1], [-2, 1, 1], [0, -2, 1]])
    scores = cone.flat_cone_scores(ray[None], direction[None], others, angle_rad=ANGLE)
    assert torch.allclose(scores, torch.tensor(0.5), atol=1e-4)


@given(directions, directions, rays)
def test_the_crop_frame_is_a_rotation(first, second, ray):
    turned = [cone.to_optical(x, ray) for x in (first, second)]
    assert float(turned[0] @ turned[1]) == pytest.approx(float(first @ second), abs=1e-5)
    assert torch.allclose(cone.to_crop(turned[0], ray), first, atol=1e-5)


@given(directions, rays)
def test_the_2d_direction_is_how_a_point_on_the_gaze_moves_in_the_picture(direction, ray):
    moved = ray.double() + 1e-6 * direction.double()
    expected = (moved[:2] / moved[2] - ray[:2]) / 1e-6
    assert torch.allclose(cone.project_directions(direction, ray).double(), expected, atol=1e-4)


def test_elevation_ignores_the_direction_in_the_picture():
    origin, gaze = torch.tensor([[0.0, 0, 2]]), torch.tensor([[1.0, 0, -1]]) / 2**0.5
    points = torch.tensor([[1.0, 0, 1], [0, -1, 1], [1, 0, 2], [1, 0, 3]])
    cosines = cone.elevation_cosines(origin, gaze, points)
    assert cosines[0].tolist() == pytest.approx([1, 1, 0.7071, 0], abs=1e-4)
