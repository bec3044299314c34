"""Turns sensor_msgs into frames, the same way for bags and live topics."""

import logging
import struct
from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from rosbags.image import ImageError, image_to_cvimage
from rosbags.image.image import convert_color, to_cvtype

from gaze_perception.arrays import Array
from gaze_perception.errors import GazeError
from gaze_perception.frame import Frame
from gaze_perception.geometry.camera import Camera
from gaze_perception.sources.images import decode, decode_color, to_metres

Unpack = Callable[[Any], Array]
_log = logging.getLogger(__name__)
_DEPTH_HEADER = struct.Struct("<iff")


def stamp_ns(message: Any) -> int:
    """Return the time in a message's header."""
    return int(message.header.stamp.sec) * 1_000_000_000 + int(message.header.stamp.nanosec)


def _unpacked(message: Any, unpack: Unpack) -> Array:
    """Return a raw image's pixels. `unpack` gets only the layout that each library reads right."""
    bits, _, _, channels = to_cvtype(message.encoding)
    row_bytes, needed = message.width * channels * bits // 8, message.height * message.step
    if not 0 < row_bytes <= message.step or not 0 < needed <= len(message.data):
        raise GazeError(
            f"A {message.width}x{message.height} {message.encoding} image has {len(message.data)} "
            f"bytes and a step of {message.step}, which do not fit. Check its publisher."
        )
    if message.step == row_bytes and not message.is_bigendian:
        return unpack(message)
    rows = np.frombuffer(message.data, np.uint8, needed).reshape(message.height, message.step)
    plain: Any = SimpleNamespace(
        encoding=message.encoding,
        width=message.width,
        height=message.height,
        is_bigendian=bool(message.is_bigendian),
        data=np.ascontiguousarray(rows[:, :row_bytes]),
    )
    return image_to_cvimage(plain)


def color_of(message: Any, unpack: Unpack = image_to_cvimage) -> Array:
    """Return an Image or CompressedImage as RGB."""
    if hasattr(message, "format"):
        return decode_color(message.data, "A compressed colour image")
    encoding = {"8UC3": "bgr8", "8UC1": "mono8", "8UC4": "bgra8"}.get(message.encoding)
    try:
        return convert_color(_unpacked(message, unpack), encoding or message.encoding, "rgb8")
    except (ImageError, cv2.error) as error:
        raise GazeError(
            f"The colour image's encoding is {message.encoding!r}. Use a topic with rgb8, bgr8, "
            "rgba8, bgra8, mono8, yuv422 or bayer images."
        ) from error


def depth_of(message: Any, unpack: Unpack = image_to_cvimage) -> Array:
    """Return an Image or CompressedImage as metres."""
    if not hasattr(message, "format"):
        try:
            return to_metres(_unpacked(message, unpack), f"The {message.encoding} depth image")
        except ImageError as error:
            raise GazeError(
                f"The depth image's encoding is {message.encoding!r}. Use 16UC1 or 32FC1."
            ) from error
    name, data = "A compressed depth image", np.frombuffer(message.data, np.uint8)
    if "compressedDepth" not in message.format:
        return to_metres(decode(data, cv2.IMREAD_UNCHANGED, name), name)
    if "rvl" in message.format:
        raise GazeError(
            "Depth is compressed as RVL. Set the driver's compressedDepth format to png."
        )
    values = decode(data[_DEPTH_HEADER.size :], cv2.IMREAD_UNCHANGED, name)
    if message.format.startswith("32FC1"):  # Quantised inverse depth.
        _, scale, offset = _DEPTH_HEADER.unpack_from(data.data)
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.where(values > 0, scale / (values.astype(np.float32) - offset), 0)
    return to_metres(values, name)


def camera_of(info: Any) -> Camera:
    """Return the intrinsics in a CameraInfo of ROS 2 or ROS 1."""
    k = [float(value) for value in (info.k if hasattr(info, "k") else info.K)]
    return Camera(int(info.width), int(info.height), fx=k[0], fy=k[4], cx=k[2], cy=k[5])


class FrameBuilder:
    """Builds frames from messages. What does not fit the colour is left out, and named once."""

    def __init__(self, unpack: Unpack = image_to_cvimage) -> None:
        self.camera_info: Any = None
        self._unpack = unpack
        self._reported: set[str] = set()

    def build(self, color: Any, depth: Any) -> Frame:
        """Return the frame, or raise GazeError if the colour image itself is unusable."""
        frame = Frame(color_of(color, self._unpack), stamp_ns=stamp_ns(color))
        try:
            if (info := self.camera_info) is not None:
                frame = replace(frame, camera=camera_of(info))
                if depth is not None:  # Without intrinsics its metres would be guesses.
                    frame = replace(frame, depth_m=self._aligned_depth(color, depth))
        except GazeError as error:
            if str(error) not in self._reported and len(self._reported) < 100:
                self._reported.add(str(error))
                _log.warning("Results are 2D for now. %s", error)
        return frame

    def _aligned_depth(self, color: Any, depth: Any) -> Array:
        frames = [message.header.frame_id.lstrip("/") for message in (depth, color)]
        if all(frames) and frames[0] != frames[1]:
            raise GazeError(
                f"Depth is in the frame {frames[0]} but colour is in {frames[1]}. Have the driver "
                "align depth to colour (RealSense: align_depth.enable:=true), and use that topic."
            )
        return depth_of(depth, self._unpack)
