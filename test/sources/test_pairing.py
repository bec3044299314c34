from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st
from recordings import header

from gaze_perception.sources.messages import stamp_ns
from gaze_perception.sources.pairing import Pairer


def pair_up(events, *, flush=True):
    """Feed (is_colour, seconds) in order, and return pairs of milliseconds."""
    pairer, pairs = Pairer(0.02, expect_depth=True), []
    for is_color, seconds in events:
        add = pairer.add_color if is_color else pairer.add_depth
        pairs += add(SimpleNamespace(header=header(seconds)))
    pairs += pairer.flush() if flush else []
    return [tuple(x and round(stamp_ns(x) / 1e6) for x in pair) for pair in pairs]


@given(delay=st.floats(-0.15, 0.15), every=st.sampled_from([1, 2, 5]), hz=st.sampled_from([30, 60]))
def test_each_colour_comes_once_and_with_its_own_depth_however_late(delay, every, hz):
    stamps = [10 + index / hz for index in range(40)]
    arrivals = [(x, True, x) for x in stamps] + [(x + delay, False, x) for x in stamps[::every]]
    pairs = pair_up(event[1:] for event in sorted(arrivals))
    assert [color for color, _ in pairs] == [round(x * 1000) for x in stamps]
    assert all(color == depth for color, depth in pairs[::every])
    assert all(depth is None or abs(color - depth) <= 20 for color, depth in pairs)


def test_a_pair_is_given_out_at_once():
    assert pair_up([(True, 1), (False, 1.003)], flush=False) == [(1000, 1003)]


def test_results_resume_on_the_next_frame_when_time_jumps_back():
    for first in (True, False):
        events = [(True, 50), (False, 50), (first, 1), (not first, 1)]
        assert pair_up(events, flush=False) == [(50_000, 50_000), (1000, 1000)]


def test_stamps_far_apart_give_2d_without_delay_and_one_warning_with_the_offset(caplog):
    events = [(kind, 10 + index / 10 - 2 * (not kind)) for index in range(40) for kind in (0, 1)]
    pairs = pair_up(events, flush=False)
    assert [depth for _, depth in pairs] == [None] * 40
    (warning,) = caplog.messages
    assert "-2.000 s" in warning
