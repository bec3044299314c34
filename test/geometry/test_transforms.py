import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from gaze_perception.geometry.poses import pose_of
from gaze_perception.geometry.transforms import TransformTree

SECOND = 10**9
quaternions = st.tuples(*[st.floats(-1, 1)] * 4).filter(lambda x: math.hypot(*x) > 0.1)
values = st.builds(
    lambda xyz, q: np.append(xyz, np.divide(q, math.hypot(*q))),
    st.tuples(*[st.floats(-10, 10)] * 3),
    quaternions,
)


def along_x(metres):
    return metres, 0, 0, 0, 0, 0, 1


def x_of(tree, seconds, frame="b", reference="a"):
    pose = tree.pose(frame, reference, round(seconds * SECOND))
    return None if pose is None else pytest.approx(pose[0, 3])


@given(
    ends=st.tuples(values, values).filter(lambda x: abs(x[0][3:] @ x[1][3:]) > 1e-3),
    at=st.integers(0, 1000),
    order=st.permutations([0, 1]),
)
def test_between_two_stamps_it_agrees_with_slerp(ends, at, order):
    tree, ends = TransformTree(), np.array(ends)
    for index in order:
        tree.add("a", "b", ends[index], 1000 * index)
    turn = Slerp([0, 1000], Rotation.from_quat(ends[:, 3:]))(at).as_matrix()
    expected = pose_of(ends[0, :3] + (ends[1, :3] - ends[0, :3]) * at / 1000, turn)
    assert tree.pose("b", "a", at) == pytest.approx(expected, abs=1e-6)


@given(links=st.lists(st.tuples(st.integers(0, 9), values, st.booleans()), min_size=1, max_size=7))
def test_any_two_frames_of_a_tree_are_linked_by_the_product_of_their_chain(links):
    tree, in_root = TransformTree(), [np.eye(4)]
    for child, (parent, value, static) in enumerate(links, 1):
        tree.add(str(parent % child), str(child), value, None if static else 5)
        in_root.append(in_root[parent % child] @ pose_of(value[:3], value[3:]))
    for first, second in np.ndindex(len(in_root), len(in_root)):
        expected = np.linalg.inv(in_root[second]) @ in_root[first]
        assert tree.pose(str(first), str(second), 5) == pytest.approx(expected, abs=1e-9)
    assert tree.pose("0", "elsewhere", 5) is None


@given(links=st.lists(st.tuples(*[st.sampled_from("abcd")] * 2, st.none() | st.integers(0, 30))))
def test_loops_and_changing_parents_never_hang_or_raise(links):
    tree = TransformTree()
    for parent, child, seconds in links:
        tree.add(parent, child, along_x(1), seconds and seconds * SECOND)
        assert tree.pose("a", "d", 9 * SECOND) is None or tree.links("a", "d")


@pytest.mark.parametrize(
    "bad", [along_x(math.nan), along_x(1e308), (0,) * 7, (0, 0, 0, 1e200, 0, 0, 1)]
)
def test_a_broken_transform_is_passed_over(bad):
    tree = TransformTree()
    for value in (along_x(2), bad):
        tree.add("a", "b", value, None)
    assert x_of(tree, 0) == 2


def test_only_a_frame_at_rest_is_known_past_its_last_stamp():
    tree = TransformTree()
    for seconds in (1, 2):
        tree.add("a", "b", along_x(seconds), seconds * SECOND)
    assert [x_of(tree, x) for x in (0.9, 1.5, 2.1)] == [None, 1.5, None]
    assert tree.lag_ns("b", "a", 3 * SECOND) == SECOND
    tree.add("a", "b", along_x(2), 3 * SECOND)
    assert [x_of(tree, x) for x in (3.5, 4.5)] == [2, None]


def test_when_time_jumps_back_the_old_future_is_forgotten():
    tree = TransformTree()
    for seconds, metres in ((5, 9), (7, 9), (9, 9), (6, 1), (8, 3)):
        tree.add("a", "b", along_x(metres), seconds * SECOND)
    assert [x_of(tree, x) for x in (5, 7, 9)] == [None, 2, None]


def test_a_publisher_on_another_clock_costs_the_others_nothing():
    tree = TransformTree()
    for step in range(5):
        tree.add("a", "b", along_x(step), step * SECOND)
        tree.add("a", "other", along_x(0), (10**6 + step) * SECOND)
    assert x_of(tree, 3.5) == 3.5


def test_memory_is_bounded_while_frames_come_and_go():
    tree, sizes = TransformTree(), []
    for step in range(12_000):
        tree.add("a", "b", along_x(step), step * SECOND // 30)
        tree.add("b", f"face_{step // 100}", along_x(1), step * SECOND // 30)
        if step % 4000 == 3999:
            sizes.append(sum(len(x.values) for x in tree._links.values()))
    assert sizes[0] == sizes[1] == sizes[2] < 4000
