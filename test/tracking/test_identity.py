"""Ids through composited crossings, occlusions and pans, with the shipped weights and settings."""

import numpy as np
import pytest
from stage import CAMERA, astronaut, board, cameraman, render

from gaze_perception.geometry.boxes import centers

HZ = 15


def ids_at(result, *positions):
    """Return the id of the head at each position, or None."""
    heads = {x.person_id: centers(np.array(x.head_box_px)) for x in result.gazes}
    return [
        next((key for key, x in heads.items() if np.hypot(*(x - CAMERA.project(at))) < 20), None)
        for at in positions
    ]


@pytest.mark.parametrize("depth", [True, False])
@pytest.mark.parametrize(
    ("other", "turn_back"), [(cameraman, False), (astronaut, False), (cameraman, True)]
)
def test_two_people_cross(pipeline, other, turn_back, depth):
    stream, seen = pipeline.stream(), []
    for index, x in enumerate(np.linspace(-0.6, 0.6, 2 * HZ)):
        x = -abs(x) if turn_back else x
        near, far = (x, -0.3, 1.8), (-x, -0.38, 2.3)
        result = stream(render([(astronaut(), near), (other(), far)], index / HZ, depth=depth))
        if abs(x) > 0.25:
            seen.append(ids_at(result, near, far))
    assert None not in seen[0]
    assert seen[-1] == seen[0]
    assert all(x in (first, None) for ids in seen for x, first in zip(ids, seen[0], strict=True))


@pytest.mark.parametrize("depth", [True, False])
@pytest.mark.parametrize("m_per_sec", [0, 0.6])
def test_a_person_is_hidden_for_a_second(pipeline, m_per_sec, depth):
    stream, seen = pipeline.stream(), []
    for index in range(round(2.6 * HZ)):
        at = (m_per_sec * (index / HZ - 1.3), -0.3, 2.0)
        screen = [(board(2, 2), (0, 0, 1.0))] * (0.8 <= index / HZ < 1.8)
        result = stream(render([(astronaut(), at), *screen], index / HZ, depth=depth))
        seen.append([x.person_id for x in result.gazes])
    assert seen[:12] + seen[-6:] == [[0]] * 18
    assert seen[12:27] == [[]] * 15


@pytest.mark.parametrize("way", [(1, 0), (0, 1), (0, -1)])
def test_a_board_slides_across_a_person(pipeline, way):
    stream, seen = pipeline.stream(), []
    for index, along in enumerate(np.linspace(-0.7, 0.7, 3 * HZ)):
        screen = board(0.5, 0.5, (230, 220, 60)), (along * way[0], along * way[1] - 0.15, 1.0)
        frame = render([(astronaut(), (0, -0.3, 2)), screen], index / HZ, depth=False)
        seen += ids_at(stream(frame), (0, -0.3, 2))
    assert set(seen) == {0, None}
    assert seen[-1] == 0


def pan_away_and_back(pipeline, returning, away_sec, **options):
    """Return the results before a pan of 60 degrees, and those after it."""
    pans = [0.0] * 4 + list(np.linspace(4, 60, 15))
    stream, pair = (
        pipeline.stream(),
        [(astronaut(), (-0.4, -0.3, 2)), (cameraman(), (0.45, -0.3, 2))],
    )
    results = [stream(render(pair, i / HZ, pan_deg=x, **options)) for i, x in enumerate(pans)]
    assert results[-1].gazes == ()
    seconds = len(pans) / HZ + np.arange(0, away_sec, 1.0)
    for stamp in seconds:
        stream(render([], stamp, pan_deg=60.0, **options))
    pair = [(who(), at) for who, (_, at) in zip(returning, pair, strict=True)]
    for index, pan in enumerate(pans[::-1], 1):
        results.append(stream(render(pair, seconds[-1] + index / HZ, pan_deg=pan, **options)))
    return [ids_at(x, *(at for _, at in pair)) for x in (results[3], results[-1])]


@pytest.mark.parametrize(("tf", "depth"), [(True, True), (False, True), (False, False)])
def test_the_robot_turns_away_for_eight_seconds_and_back(pipeline, tf, depth):
    before, after = pan_away_and_back(pipeline, (astronaut, cameraman), 8, tf=tf, depth=depth)
    assert sorted(before) == [0, 1]
    assert after == before


def test_someone_else_in_a_remembered_place_gets_a_new_id(pipeline):
    def in_blue():
        return astronaut()._replace(rgba=astronaut().rgba[..., [2, 1, 0, 3]].copy())

    before, after = pan_away_and_back(pipeline, (astronaut, in_blue), 3, tf=True)
    assert after == [before[0], 2]


def test_people_are_forgotten_after_ten_seconds(pipeline):
    _, after = pan_away_and_back(pipeline, (astronaut, cameraman), 12, tf=True)
    assert sorted(after) == [2, 3]
