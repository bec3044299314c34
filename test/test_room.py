from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gaze_perception import GazeError, Settings
from gaze_perception.geometry.poses import moved, pose_of
from gaze_perception.room import Room

EXAMPLE = Path(__file__).parents[1] / "config" / "regions.yaml"


def read(folder, text):
    (folder / "room.yaml").write_text(text)
    return Room.of(Settings(regions_file=folder / "room.yaml"))


def test_the_example_loads_and_its_camera_looks_forward():
    room = Room.of(Settings(regions_file=EXAMPLE, target_frame="map"))
    faces = {x.name: x.robot_face for x in room.regions}
    assert faces == {"screen": False, "shelf": False, "face": True}
    assert room.frames == ("map", "base_link")
    pose = room.fixed_tree.pose("camera_color_optical_frame", "base_link", 0)
    assert moved(pose, (0.2, 0.3, 2)) == pytest.approx((2.1, -0.2, 0.9), abs=1e-4)


@given(
    xyz=st.tuples(*[st.floats(-9, 9)] * 3),
    rpy=st.tuples(*[st.floats(-3, 3)] * 3),
    spell=st.sampled_from([list, lambda x: " ".join(map(str, x)), lambda x: list(map(str, x))]),
    as_quaternion=st.booleans(),
)
def test_a_pose_means_what_it_does_in_urdf(tmp_path_factory, xyz, rpy, spell, as_quaternion):
    roll, pitch, yaw = map(Rotation.from_rotvec, np.diag(rpy))
    turn = (yaw * pitch * roll).as_quat()
    entry = {"xyz": spell(xyz)}
    entry |= {"quaternion": spell(turn.tolist())} if as_quaternion else {"rpy": spell(rpy)}
    document = {
        "regions": {"a": entry | {"frame": "/base", "size": spell((1, 0, 2))}},
        "transforms": {"b": entry | {"parent": "base"}},
    }
    room = read(tmp_path_factory.mktemp("room"), yaml.safe_dump(document))
    assert (room.regions[0].frame, room.regions[0].size_m.tolist()) == ("base", [1, 0, 2])
    for pose in (room.regions[0].pose, room.fixed_tree.pose("b", "base", 0)):
        assert pose == pytest.approx(pose_of(xyz, turn), abs=1e-9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "none of the keys regions, transforms. Start from"),
        ("region: {}", "the key region. Use regions, transforms"),
        ("regions: [a]", "regions must map at most 100 names"),
        ("regions: {a: {}, a: {}}", "a comes twice"),
        ("regions: {a: {size: [1, 1, 1]}}", "region a has no frame. Name a TF frame"),
        ("regions: {a: {frame: b}}", "region a has size None. Give a list of 3"),
        ("regions: {a: {frame: b, size: [0,5, 1, 1]}}", "Give a list of 3"),
        ("regions: {a: {frame: b, size: [300, 20, 1]}}", "up to 100 metres"),
        ("regions: {a: {frame: b, size: [1, 1, 1], robot_face: 2}}", "Make it true or false"),
        ("regions: {a: &a {frame: b, size: [1, 1, 1], robot_face: true}, b: *a}", "Keep it on one"),
        ("transforms: {a: {parent: b, rpy: [0, 0, 90]}}", "radians, not degrees"),
        ("transforms: {a: {parent: b, xyz: [0, .nan, 0]}}", "transform of a has xyz"),
        ("transforms: {a: {parent: b, quaternion: [0, 0, 0, 0]}}", "of length 1"),
        ("transforms: {a: {parent: a}}", "transform of a makes a loop"),
        ("transforms: {a: {parent: b}, b: {parent: a}}", "transform of b makes a loop"),
    ],
)
def test_a_mistake_is_named_with_its_fix(tmp_path, text, message):
    with pytest.raises(GazeError, match=f"room.yaml.*{message}"):
        read(tmp_path, text)
