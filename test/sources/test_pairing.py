from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import header

from gaze_perception.notices import Notices
from gaze_perception.sources.messages import stamp_ns
from gaze_perception.sources.pairing import Pairer


def pair_up(events, *, flush=True, notices=None, pending=False):
    """Feed (arrival, is_colour, stamp) in order of arrival, and return pairs of milliseconds."""
    pairer, pairs = Pairer(0.02, 0.2, notices or Notices(), lambda _: pending), []
    pairer.expect_depth = True
    for arrival, is_color, seconds in sorted(events, key=lambda event: event[0]):
        add = pairer.add_color if is_color else pairer.add_depth
        pairs += add(SimpleNamespace(header=header(seconds)), round(arrival * 1e9))
    pairs += pairer.flush() if flush else []
    return [tuple(x and round(stamp_ns(x) / 1e6) for x in pair[:2]) for pair in pairs]


@given(
    delay=st.floats(-0.15, 0.15),
    every=st.sampled_from([1, 2, 5]),
    hz=st.sampled_from([30, 60]),
    pace=st.sampled_from([0.3, 1, 10]),  # of a simulator or a bag player
)
def test_each_colour_comes_once_and_with_its_own_depth_however_late(delay, every, hz, pace):
    stamps = [10 + index / hz for index in range(90)]
    colors = [(x / pace, True, x) for x in stamps]
    pairs = pair_up(colors + [((x + delay) / pace, False, x) for x in stamps[::every]])
    assert [color for color, _ in pairs] == [round(x * 1000) for x in stamps]
    assert all(color == depth for color, depth in pairs[::every])
    assert all(depth is None or abs(color - depth) <= 20 for color, depth in pairs)


def test_a_pair_is_given_out_at_once():
    assert pair_up([(0, True, 1), (0, False, 1.003)], flush=False) == [(1000, 1003)]


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("waiting", [True, False])
@pytest.mark.parametrize("back_to", [1, 49.9])
def test_no_frame_loses_its_depth_when_time_jumps_back(first, waiting, back_to):
    events = [(0, True, 50), (0, False, 50), (0.1, first, back_to), (0.1, not first, back_to)]
    pairs = pair_up(events, flush=waiting, pending=waiting)
    assert pairs == [(50_000, 50_000), (back_to * 1000,) * 2]


@given(
    offset=st.sampled_from([0.08, -0.08, 2, -2]),
    depth_first=st.booleans(),
    stall=st.tuples(st.floats(0.05, 4), st.floats(0, 0.6)),
)
def test_stamps_apart_never_pair_also_after_a_stall(offset, depth_first, stall):
    since, lasts = stall
    events = [
        (max(x, since + lasts) if x > since else x, is_color, 10 + x + offset * (not is_color))
        for x in (index / 30 for index in range(150))
        for is_color in (not depth_first, depth_first)
    ]
    pairs = pair_up(events, flush=False, notices=(notices := Notices()))
    assert len(pairs) >= 144
    assert {depth for _, depth in pairs} == {None}
    assert f"{offset:+.3f} s" in notices.current["pairing"]


def test_the_warning_follows_the_cause_and_goes_with_it(caplog):
    colors = [(x / 10, True, x / 10) for x in range(90)]
    depths = [(x / 10, False, x / 10 - 2 * (x < 60)) for x in range(30, 90)]
    pairs = pair_up(colors + depths, notices=(notices := Notices()))
    absent, apart = caplog.messages
    assert "No depth images come" in absent and "-2.000 s" in apart
    assert (pairs[-1], notices.current) == ((8900, 8900), {})


def test_a_driver_that_sets_no_stamps_and_sends_no_depth_builds_no_lag():
    assert len(pair_up([(x / 30, True, 0) for x in range(30)], flush=False)) == 29
