import subprocess
import sys

import numpy as np
import pytest

from gaze_perception import Frame, GazeError, Pipeline, Settings
from gaze_perception.runtime import compiled
from gaze_perception.runtime.choice import has_cuda
from gaze_perception.sources.sample import sample_photos

NO_NETWORK = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.fork"):
        tried.append(event)
        raise OSError("no network")

tried = []
from gaze_perception import Pipeline
from gaze_perception.sources.sample import sample_frame
frame = sample_frame()
sys.addaudithook(refuse)
assert len(Pipeline.load(device="cpu")(frame).gazes) == 1
assert not tried, tried
assert "torch" not in sys.modules
assert not any(name.startswith("openvino_telemetry.") for name in sys.modules)
"""


def assert_alike(ours, theirs, frame):
    for sample in (frame, Frame(np.hstack(sample_photos()))):
        expected = theirs(sample).gazes
        boxes = [gaze.head_box_px for gaze in expected]
        assert len(ours(sample).gazes) == len(expected) > 0
        for a, b in zip(ours(sample, boxes).gazes, theirs(sample, boxes).gazes, strict=True):
            assert np.dot(a.direction, b.direction) > np.cos(np.radians(10))
            assert np.minimum(a.heatmap, b.heatmap).sum() > 0.75
            assert a.out_of_frame_probability == pytest.approx(b.out_of_frame_probability, abs=0.15)


def test_openvino_agrees_with_pytorch(pipeline, frame):
    assert pipeline.runtime.description.startswith("OpenVINO")
    assert_alike(pipeline, Pipeline.load(device="cpu", runtime="torch"), frame)


@pytest.mark.skipif(not has_cuda(), reason="needs a GPU")
def test_cuda_is_chosen_and_agrees_with_the_cpu(frame):
    gpu = Pipeline.load()
    assert "CUDA" in gpu.runtime.description
    assert_alike(gpu, Pipeline.load(device="cpu", runtime="torch"), frame)


def test_asking_for_a_gpu_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setattr("gaze_perception.runtime.choice.has_cuda", lambda: False)
    with pytest.raises(GazeError, match="no CUDA GPU"):
        Pipeline.load(device="cuda")


def test_a_second_start_needs_no_network_no_compiler_and_no_telemetry(pipeline):
    subprocess.run([sys.executable, "-c", NO_NETWORK], check=True)


def test_a_cpu_without_vnni_does_not_share_the_cache_of_one_with_it(monkeypatch):
    names = set()
    for limit in (63, 127):
        monkeypatch.setattr(compiled, "WEIGHT_LIMIT", limit)
        names.add(compiled._fingerprint(Settings(), compiled.openvino.Core()))
    assert len(names) == 2


def test_a_damaged_cache_is_rebuilt(pipeline, frame, tmp_path, monkeypatch):
    name = compiled._fingerprint(Settings(), compiled.openvino.Core())
    damaged = tmp_path / "gaze_perception" / name
    damaged.mkdir(parents=True)
    for file in (compiled.cache_folder() / name).iterdir():
        (damaged / file.name).write_bytes(file.read_bytes()[:1_000_000])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    rebuilt = Pipeline.load(device="cpu")(frame).gazes[0]
    assert rebuilt.head_box_px == pytest.approx(pipeline(frame).gazes[0].head_box_px, abs=1)
    assert (damaged / "scene_pass").stat().st_size > 10_000_000
