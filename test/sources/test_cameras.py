"""Each driver's messages give the right pixels, metres and intrinsics."""

import numpy as np
import pytest
from recordings import write_bag
from sources.drivers import DRIVERS, SAMPLE

from gaze_perception import Settings
from gaze_perception.geometry.depth import sample_depth
from gaze_perception.geometry.heatmaps import cell_points
from gaze_perception.sources.inputs import open_input


def read(path, **settings):
    ((_, frame),) = open_input(path, Settings(**settings)).frames
    return frame


@pytest.mark.parametrize("codec", [None, "png", "rvl"])
@pytest.mark.parametrize("name", DRIVERS)
def test_each_camera_by_its_preset_and_by_auto(name, codec, tmp_path, caplog):
    driver = DRIVERS[name]
    path = write_bag(tmp_path / "bag", driver.messages(5, codec))
    for camera in ("auto", driver.preset):
        frame = read(path, camera=camera)
        assert np.abs(frame.color.astype(int) - SAMPLE.color).mean() <= (3 if codec else 0)
        assert frame.camera == driver.camera
        found, true = (sample_depth(x.depth_m, cell_points(50)) for x in (frame, SAMPLE))
        assert (found > 0).mean() > 0.93
        assert (abs(found - true)[found > 0] < 0.002).mean() > (
            0.999 if driver.registered else 0.98
        )
    assert not caplog.messages


@pytest.mark.parametrize("prefer", [False, True])
def test_prefer_compressed_chooses_between_both_transports(prefer, tmp_path):
    driver = DRIVERS["realsense"]
    path = write_bag(tmp_path / "bag", driver.messages(5) + driver.messages(7, "png"))
    frame = read(path, prefer_compressed=prefer)
    assert (frame.stamp_ns, frame.depth_m.max()) == (7e9 if prefer else 5e9, 2)
