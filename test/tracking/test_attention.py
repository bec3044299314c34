from collections import Counter
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_perception import Settings, TargetKind
from gaze_perception.result import EndReason, EventKind, Gaze, Phase, published_fields
from gaze_perception.tracking.attention import Attention

TARGETS = {
    "c": (TargetKind.OBJECT, 7, "cup"),
    "s": (TargetKind.REGION, 0, "screen"),
    "r": (TargetKind.ROBOT, -1, "robot"),
    ".": (TargetKind.OUT_OF_FRAME, -1, ""),
    **{str(x): (TargetKind.PERSON, x, "person") for x in range(3)},
}


def play(*people, robot="", hz=10):
    """Each letter is a person's target for a frame, and a space their absence."""
    attention, events, dwells = Attention(count()), [], []
    for index, letters in enumerate(zip(*people, strict=True)):
        gazes = [
            Gaze(
                **dict.fromkeys(published_fields(Gaze))
                | dict(zip(("target_kind", "target_id", "target_label"), TARGETS[x], strict=True))
                | {"person_id": person}
            )
            for person, x in enumerate(letters)
            if x != " "
        ]
        own = {TARGETS[x][:2]: TARGETS[x][2] for x in robot[index : index + 1].strip()}
        gazes, new = attention.update(gazes, own, index * 10**9 // hz, Settings())
        events += new
        dwells.append(gazes[0].dwell if gazes else None)
    return events + attention.end_all(EndReason.LOST), dwells


def ends(events, kind):
    return [
        (x.person_ids, x.onset_ns // 10**8, round(x.duration * 10), x.end_reason.name)
        for x in events
        if (x.kind, x.phase) == (kind, Phase.END)
    ]


def test_a_look_starts_once_it_has_lasted_and_tells_when_it_really_began():
    (start, end), _ = play("..cccccc.....")
    assert (start.phase, start.stamp_ns, start.onset_ns) == (Phase.START, 5 * 10**8, 2 * 10**8)
    assert (end.event_id, end.target_id, end.target_label) == (start.event_id, 7, "cup")
    assert (end.stamp_ns, end.duration, end.end_reason) == (11 * 10**8, 0.5, EndReason.LOOKED_AWAY)


def test_glances_make_no_event_and_a_blink_ends_neither_the_event_nor_the_dwell():
    assert play(".cc....r..r..r.....")[0] == []
    events, dwells = play("rrrrr..rrr")
    assert ends(events, EventKind.EYE_CONTACT) == [((0,), 0, 9, "LOST")]
    assert dwells[-1] == 0.9


@pytest.mark.parametrize(
    ("hidden", "expected"),
    [(10, [((0,), 0, 19, "LOST")]), (15, [((0,), 0, 4, "LOST"), ((0,), 20, 4, "LOST")])],
)
def test_a_look_outlasts_an_occlusion_of_a_second_but_not_leaving(hidden, expected):
    assert ends(play("sssss" + " " * hidden + "sssss")[0], EventKind.LOOK) == expected


def test_a_look_ends_before_the_next_starts():
    events, _ = play("c" * 20 + "s" * 20, hz=30)
    assert [(x.target_label, x.phase) for x in events] == [
        (x, y) for x in ("cup", "screen") for y in Phase
    ]


def test_a_look_at_someone_outlasts_their_occlusion_and_is_lost_when_they_leave():
    events, _ = play("11111........11111" + "." * 15, ".....        ....." + " " * 15)
    assert ends(events, EventKind.LOOK) == [((0,), 0, 17, "LOST")]


def test_mutual_gaze_names_who_began_it_first():
    events, _ = play("...111111.....", "00000000000000", "00000000000000")
    assert ends(events, EventKind.MUTUAL_GAZE) == [((1, 0), 3, 5, "LOOKED_AWAY")]


def test_joint_attention_is_for_each_pair_and_with_the_robot():
    events, _ = play("....cccccc", "cccccccccc", "ssssssssss", robot="  cccccccc")
    pairs = {x[:2] for x in ends(events, EventKind.JOINT_ATTENTION)}
    assert pairs == {((1, -1), 2), ((1, 0), 4), ((-1, 0), 4)}
    assert {x[0] for x in ends(events, EventKind.LOOK)} == {(0,), (1,), (2,)}
    assert ends(play("rrrrr", "rrrrr")[0], EventKind.JOINT_ATTENTION) == []


runs = st.lists(st.tuples(st.sampled_from([*TARGETS, " "]), st.integers(1, 15)), min_size=1)
scripts = runs.map(lambda xs: ("".join(x * n for x, n in xs) * 60)[:60])


@given(st.lists(scripts, min_size=1, max_size=3), scripts)
def test_every_start_gets_one_end_after_it(people, robot):
    events, _ = play(*people, robot=robot)
    assert set(Counter(x.event_id for x in events).values()) <= {2}
    for end in (x for x in events if x.phase == Phase.END):
        start = next(x for x in events if x.event_id == end.event_id)
        assert (start.phase, start.onset_ns) == (Phase.START, end.onset_ns)
        assert start.person_ids == end.person_ids
        assert start.duration <= end.duration <= (end.stamp_ns - end.onset_ns) / 1e9
