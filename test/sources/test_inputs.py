import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import COLOR, camera_messages, write_bag, write_rgbd
from rosbags.typesys import Stores, get_typestore

from gaze_perception import Camera, Frame, GazeError, Settings
from gaze_perception.sources.head_boxes import read_head_boxes
from gaze_perception.sources.inputs import open_input

COLORS = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8)
SMALL = Frame(COLORS, np.full((24, 32), 1.25, np.float32), Camera(32, 24, 40, 40, 16, 12))


def humble_bag(path):
    write_bag(path, camera_messages(SMALL, 12))
    with sqlite3.connect(next(path.glob("*.db3"))) as database:
        database.execute("DELETE FROM message_definitions")
    return path


def ros1_bag(path):
    store = get_typestore(Stores.ROS1_NOETIC)
    return write_bag(path.with_suffix(".bag"), camera_messages(SMALL, 12, store), store=store)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_rgbd(path, SMALL, 12),
        lambda path: write_bag(path, camera_messages(SMALL, 12)),
        lambda path: write_bag(path, camera_messages(SMALL, 12), "MCAP"),
        lambda path: next(write_bag(path, camera_messages(SMALL, 12), "MCAP").glob("*.mcap")),
        humble_bag,
        ros1_bag,
    ],
)
def test_each_kind_of_recording_gives_the_same_frames(tmp_path, write):
    path = write(tmp_path / "recording")
    recording = open_input(path, Settings())
    sources, frames = zip(*recording.frames, strict=True)
    assert [str(x).removesuffix(".png") for x in sources] == [str(x) for x in range(12)]
    assert recording.count == 12
    assert np.diff([frame.stamp_ns for frame in frames]).tolist() == [100_000_000] * 11
    for frame in frames:
        assert (frame.color == COLORS).all()
        assert frame.depth_m == pytest.approx(1.25)
        assert frame.camera == SMALL.camera
    assert all(x.depth_m is None for _, x in open_input(path, Settings(use_depth=False)).frames)


def test_depth_that_was_recorded_late_is_still_paired(tmp_path):
    messages = list(camera_messages(SMALL, 40))
    order = sorted(range(len(messages)), key=lambda index: index + 24 * (index % 3 == 1))
    recording = open_input(write_bag(tmp_path / "bag", [messages[x] for x in order]), Settings())
    assert [frame.depth_m is not None for _, frame in recording.frames] == [True] * 40


def test_a_broken_image_in_a_bag_is_skipped_and_named(tmp_path, caplog):
    messages = list(camera_messages(SMALL, 3))
    messages[3] = COLOR, replace(messages[3][1], encoding="odd")
    recording = open_input(write_bag(tmp_path / "bag", messages), Settings())
    assert [index for index, _ in recording.frames] == [0, 2]
    assert "frame 1: The colour image's encoding is 'odd'" in caplog.text


@given(
    separator=st.sampled_from([",", ";", "\t", ", "]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    title=st.sampled_from(["", "\ufeff", "My heads\n\n"]),
    case=st.sampled_from([str.lower, str.upper]),
    order=st.permutations(range(5)),
)
def test_a_heads_file_reads_the_same_however_it_is_saved(
    tmp_path_factory, separator, newline, title, case, order
):
    half = "1,5" if separator == ";" else "1.5"
    rows = [list(map(case, ["source", "x0", "y0", "x1", "y1"])), ["A b.jpg", half, "2", "30", "40"]]
    text = newline.join(separator.join(row[index] for index in order) for row in rows)
    path = tmp_path_factory.mktemp("heads") / "heads.csv"
    path.write_bytes((title + text).encode())
    assert read_head_boxes(path) == {"A b.jpg": [[1.5, 2, 30, 40]]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.jpg,1,2,3,4", "no header"),
        ('source,x0,y0,x1,y1\na.jpg,1,2,3,"1,100"', "thousands or a fraction"),
        ("source,x0,y0,x1,y1\na.jpg,1,2,3", "line 2 has 4 cells"),
        ("source,x0,y0,x1,y1\na.jpg,1,5,2,3,4", "line 2 has 6 cells"),
        ("source,x0,y0,x1,y1\n\na.jpg,1,nan,3,4", "line 3: y0 is 'nan'"),
    ],
)
def test_a_bad_heads_file_is_named_with_its_line(tmp_path, text, cause):
    (tmp_path / "heads.csv").write_text(text)
    with pytest.raises(GazeError, match=cause):
        read_head_boxes(tmp_path / "heads.csv")
