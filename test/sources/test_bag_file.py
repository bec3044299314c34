import os
import random
import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from recordings import COLOR, INFO, STORE, camera_info, header, image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from gaze_perception.errors import GazeError
from gaze_perception.sources import bag_file
from gaze_perception.sources.bag_file import BagFile
from gaze_perception.sources.bag_storage import zstd

ROS1 = get_typestore(Stores.ROS1_NOETIC)
IMAGE, CAMERA_INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
COUNT = 40


def pixels(index, side=160):
    return np.random.default_rng(index).integers(0, 256, (side, side, 3), np.uint8)


def time_ns(index):
    return 10**11 + index * 10**8


def write(path, storage, compression=None, indices=range(COUNT), side=160, broken=()):
    """Write an image and a CameraInfo for each index, and a topic with no messages."""
    if storage == "ROS1":
        writer, store, serialize = rosbag1.Writer(path), ROS1, ROS1.serialize_ros1
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        store, serialize = STORE, STORE.serialize_cdr
        if compression:
            mode = rosbag2.CompressionMode[compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        color = writer.add_connection(COLOR[1:], IMAGE, typestore=store)
        info = writer.add_connection(INFO, CAMERA_INFO, typestore=store)
        writer.add_connection("/silent", IMAGE, typestore=store)
        for index in indices:
            data = serialize(image(pixels(index, side), "rgb8", index, store=store), IMAGE)
            writer.write(color, time_ns(index), data[:50] if index in broken else data)
            message = camera_info(side, side, 500.0 + index, index, store)
            writer.write(info, time_ns(index) + 1, serialize(message, CAMERA_INFO))
    return path


def only_file(path):
    return next(x for x in path.iterdir() if x.suffix != ".yaml") if path.is_dir() else path


def images_in(bag, side=160):
    """Check each image against what was written, and return their indices."""
    indices = []
    for topic, recorded_ns, message in bag.messages(COLOR):
        indices.append(index := message.header.stamp.sec)
        assert (topic, recorded_ns) == (COLOR, time_ns(index))
        assert message.data.tobytes() == pixels(index, side).tobytes()
    return indices


def contents(folder):
    return {x: (x.read_bytes(), x.stat().st_mtime_ns) for x in folder.iterdir()}


FORMATS = [
    *[("SQLITE3", x) for x in (None, "FILE", "MESSAGE")],
    *[("MCAP", x) for x in (None, "FILE", "MESSAGE", "STORAGE")],
    *[("ROS1", x) for x in (None, "LZ4", "BZ2")],
]


@pytest.mark.parametrize(("storage", "compression"), FORMATS)
def test_whole_bags(tmp_path, caplog, storage, compression):
    path = write(
        tmp_path / "a #1?.bag" if storage == "ROS1" else tmp_path / "a", storage, compression
    )
    open_files = len(list(Path("/proc/self/fd").iterdir()))
    for bag in map(BagFile, {path, only_file(path)}):
        assert bag.types == {COLOR: IMAGE, INFO: CAMERA_INFO}
        assert bag.counts == {COLOR: COUNT, INFO: COUNT}
        assert bag.duration_ns == (COUNT - 1) * 10**8 + 1
        assert images_in(bag) == list(range(COUNT))
        assert [x[0] for x in bag.messages(INFO, None, "/no", COLOR)] == [COLOR, INFO] * COUNT
        assert list(bag.messages()) == list(bag.messages(None)) == []
        info = STORE.deserialize_cdr(next(bag.cdr_messages(INFO))[2], CAMERA_INFO)
        assert (info.k[0], info.header.frame_id) == (500, "optical")
        assert len(list(Path("/proc/self/fd").iterdir())) <= open_files
    assert not caplog.messages


@pytest.mark.parametrize(("storage", "compression"), FORMATS)
def test_a_cut_file_is_read_up_to_the_cut(tmp_path, caplog, storage, compression):
    whole = only_file(write(tmp_path / "a.bag", storage, compression)).read_bytes()
    (folder := tmp_path / "cut #1?").mkdir()
    cut = folder / ("a.bag.active" if storage == "ROS1" else only_file(tmp_path / "a.bag").name)
    # bz2 gives out nothing of an unfinished block, which holds a whole chunk.
    slack, cuts = (15, 4) if compression == "BZ2" else (4, 25)
    sizes = random.Random(0).sample(range(len(whole) * slack // COUNT, len(whole) - 8), cuts)
    for size in [*sizes, len(whole) - 9]:
        cut.write_bytes(whole[:size])
        caplog.clear()
        before = contents(folder)
        bag = BagFile(cut)
        assert images_in(bag) == list(range(bag.counts[COLOR]))
        assert bag.counts[COLOR] >= COUNT * size / len(whole) - slack
        assert len(caplog.messages) == 1 and "cut off" in caplog.text
        assert contents(folder) == before


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP", "ROS1"])
def test_a_cut_before_the_first_message_is_an_error(tmp_path, storage):
    file = only_file(write(tmp_path / "a.bag", storage, indices=[0]))
    for size in (9000, 4096, 500, 40, 17, 3, 0):
        os.truncate(file, size)
        with pytest.raises(GazeError, match=r"before its first message|not a bag"):
            BagFile(file)


def test_a_database_is_read_in_order_of_time(tmp_path):
    assert images_in(BagFile(write(tmp_path / "a", "SQLITE3", indices=[2, 0, 1]))) == [0, 1, 2]


def test_a_cut_database_needs_none_of_its_later_pages(tmp_path):
    file = only_file(write(tmp_path / "a", "SQLITE3", indices=range(2000), side=30))
    os.truncate(file, file.stat().st_size // 10)
    indices = images_in(BagFile(file), side=30)
    assert indices == list(range(len(indices))) and len(indices) > 185


@pytest.mark.parametrize("compression", [None, "LZ4"])
def test_ros1_with_an_unfinished_chunk(tmp_path, caplog, compression):
    path = write(tmp_path / "a.bag", "ROS1", compression)
    with rosbag1.Reader(path) as reader:
        last, data = list(reader.chunks.values())[-1], bytearray(path.read_bytes())
    at = data.index(b"index_pos=") + 10
    data[at : at + 8], data[last.datapos - 4 : last.datapos] = bytes(8), bytes(4)
    path.write_bytes(data[: last.datapos + last.datasize - 2000])
    assert images_in(BagFile(path)) == list(range(COUNT - 1))
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize("metadata", [None, "", "rosbag2_bagfile_information:\n  ver", "listed"])
def test_split_folders(tmp_path, caplog, storage, metadata):
    (folder := tmp_path / "bag").mkdir()
    names = []
    for index in range(12):
        file = only_file(write(tmp_path / f"bag_{index}", storage, indices=[index]))
        names.append(file.rename(folder / file.name).name)
    if is_whole := metadata == "listed":
        metadata = f"rosbag2_bagfile_information: {{relative_file_paths: {names}}}"
    else:
        (folder / f"bag_12{file.suffix}").touch()
        (folder / f"bag_11{file.suffix}.zstd").write_bytes(zstd.compress(b"half"))
    if metadata is not None:
        (folder / "metadata.yaml").write_text(metadata)
    bag = BagFile(folder)
    assert images_in(bag) == list(range(12))
    assert bag.duration_ns == 11 * 10**8 + 1
    assert len(caplog.messages) == (not is_whole)


@pytest.mark.parametrize("suffixes", [("", "-wal"), ("", "-wal", "-shm")])
def test_messages_in_a_write_ahead_log(tmp_path, caplog, suffixes):
    source = only_file(write(tmp_path / "source", "SQLITE3"))
    live = only_file(write(tmp_path / "live", "SQLITE3", indices=[]))
    (folder := tmp_path / "crashed").mkdir()
    with closing(sqlite3.connect(live, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0")
        database.execute("ATTACH ? AS source", [str(source)])
        for key in range(1, 2 * COUNT + 1):
            database.execute("INSERT INTO messages SELECT * FROM source.messages WHERE id=?", [key])
        for suffix in suffixes:
            shutil.copy(f"{live}{suffix}", folder)
    log = folder / "live.db3-wal"
    for size, least in ((log.stat().st_size, COUNT), (log.stat().st_size // 2, COUNT // 2 - 1)):
        os.truncate(log, size)
        caplog.clear()
        before = contents(folder)
        indices = images_in(BagFile(folder))
        assert indices == list(range(len(indices))) and len(indices) >= least
        assert len(caplog.messages) == 1
        assert contents(folder) == before


@pytest.mark.parametrize("dimensions", ["2D", "3D"])
def test_humble_bags_hold_no_definitions(tmp_path, caplog, dimensions):
    store, kind = get_typestore(Stores.ROS2_HUMBLE), f"vision_msgs/msg/Detection{dimensions}Array"
    for file in Path(bag_file.__file__).parent.glob("foreign_msgs/vision_msgs/*.msg"):
        store.register(get_types_from_msg(file.read_text(), f"vision_msgs/msg/{file.stem}"))

    def new(name, *fields):
        return store.types[name.replace("/", "/msg/")](*fields)

    if dimensions == "2D":
        center = new("vision_msgs/Pose2D", new("vision_msgs/Point2D", 1.0, 2.0), 0.0)
        box = new("vision_msgs/BoundingBox2D", center, 3.0, 4.0)
    else:
        turn = new("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)
        center = new("geometry_msgs/Pose", new("geometry_msgs/Point", 1.0, 2.0, 3.0), turn)
        box = new("vision_msgs/BoundingBox3D", center, new("geometry_msgs/Vector3", 1.0, 1.0, 1.0))
    detection = new(f"vision_msgs/Detection{dimensions}", header(), [], box, "cup")
    data = store.serialize_cdr(store.types[kind](header(), [detection]), kind)
    file = only_file(write(tmp_path / "a", "SQLITE3", indices=[0]))
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("DROP TABLE message_definitions")
        database.execute("INSERT INTO topics VALUES (9, '/found', ?, 'cdr', '', '')", [kind])
        database.execute("INSERT INTO messages VALUES (9, 9, ?, ?)", [time_ns(1), bytes(data)])
    bag = BagFile(file)
    [(_, _, message)] = bag.messages("/found")
    assert (message.detections[0].id, message.detections[0].bbox.center.position.y) == ("cup", 2)
    assert images_in(bag) == [0] and not caplog.messages


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP", "ROS1"])
def test_unreadable_messages_are_skipped_and_counted(tmp_path, caplog, storage):
    bag = BagFile(write(tmp_path / "a.bag", storage, indices=range(5), broken=(1, 3)))
    assert images_in(bag) == images_in(bag) == [0, 2, 4]
    assert len(caplog.messages) == 1
    assert f"2 on {COLOR}" in caplog.text and "100.100 s" in caplog.text
    assert [x[1] for x in bag.cdr_messages(COLOR)] == [time_ns(x) for x in (0, 2, 4)]


def test_a_damaged_chunk_ends_its_file_with_a_warning(tmp_path, caplog):
    file = only_file(write(tmp_path / "a", "MCAP", "STORAGE"))
    before, _, after = file.read_bytes().rpartition(b"\x28\xb5\x2f\xfd")
    file.write_bytes(before + bytes(4) + after)
    assert images_in(BagFile(file)) == list(range(28))
    assert len(caplog.messages) == 1 and "damaged" in caplog.text


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP", "ROS1"])
def test_memory_stays_flat(tmp_path, storage):
    file = only_file(write(tmp_path / "a.bag", storage, indices=range(300)))
    os.truncate(file, 22 * 10**6)
    tracemalloc.start()
    count = sum(1 for _ in BagFile(file).messages(COLOR))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count > 250 and peak < 6 * 10**6


def test_what_is_no_bag_is_refused(tmp_path):
    with pytest.raises(GazeError, match=r"not a bag\. Give a ROS 2 bag's folder"):
        BagFile(tmp_path)
    for name in ("a.bag", "a.mcap", "a.db3"):
        with pytest.raises(GazeError, match="No such file"):
            BagFile(tmp_path / name)
        (tmp_path / name).write_text("Not a recording at all.")
        with pytest.raises(GazeError, match="not a bag"):
            BagFile(tmp_path / name)
