"""Writes the messages, bags and folders that tests read."""

import json

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

STORE = get_typestore(Stores.ROS2_JAZZY)
COLOR = "/camera/camera/color/image_raw"
DEPTH = "/camera/camera/aligned_depth_to_color/image_raw"
INFO = "/camera/camera/color/camera_info"


def header(seconds=0.0, frame_id="optical", store=STORE):
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(round(seconds * 1e9), 10**9))
    sequence = {} if store is STORE else {"seq": 0}
    return store.types["std_msgs/msg/Header"](stamp=stamp, frame_id=frame_id, **sequence)


def image(pixels, encoding, seconds=0.0, *, padding=0, frame_id="optical", store=STORE):
    rows = np.frombuffer(pixels.tobytes(), np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    return store.types["sensor_msgs/msg/Image"](
        header(seconds, frame_id, store),
        *pixels.shape[:2],
        encoding,
        int(pixels.dtype.byteorder == ">"),
        rows.shape[1],
        rows.ravel(),
    )


def compressed(pixels, description, prefix=b""):
    data = np.frombuffer(prefix + cv2.imencode(".png", pixels)[1].tobytes(), np.uint8)
    return STORE.types["sensor_msgs/msg/CompressedImage"](header(), description, data)


def camera_info(width, height, focal=500.0, seconds=0.0, store=STORE):
    k = np.array([focal, 0, width / 2, 0, focal, height / 2, 0, 0, 1.0])
    region = store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    return store.types["sensor_msgs/msg/CameraInfo"](
        header(seconds, store=store), height, width, "plumb_bob",
        np.zeros(5), k, np.eye(3).ravel(), np.zeros(12), 0, 0, region,
    )  # fmt: skip


def millimetres(depth_m):
    return (depth_m * 1000).round().astype(np.uint16)


def camera_messages(frame, count, store=STORE):
    for index in range(count):
        seconds = 100 + index / 10
        yield COLOR, image(frame.color, "rgb8", seconds, store=store)
        yield DEPTH, image(millimetres(frame.depth_m), "16UC1", seconds, store=store)
        yield INFO, camera_info(frame.width, frame.height, frame.intrinsics.fx, seconds, store)


def write_bag(path, messages, storage="SQLITE3", store=STORE):
    if store is STORE:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        serialize = store.serialize_cdr
    else:
        writer, serialize = rosbag1.Writer(path), store.serialize_ros1
    connections = {}
    with writer:
        for index, (topic, message) in enumerate(messages):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], 10**11 + index * 10**7, serialize(message, kind))
    return path


def write_photo(path, color):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), color[..., ::-1])
    return path


def write_rgbd(folder, frame, count):
    (folder / "depth").mkdir(parents=True)
    for index in range(count):
        write_photo(folder / "color" / f"{index}.png", frame.color)
        cv2.imwrite(str(folder / "depth" / f"{index}.png"), millimetres(frame.depth_m))
    (folder / "camera.json").write_text(json.dumps(vars(frame.intrinsics) | {"fps": 10}))
    return folder
