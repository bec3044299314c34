from types import SimpleNamespace

import pytest
from recordings import write_bag
from ros.rig import running_rig

from gaze_perception import Pipeline, Settings
from gaze_perception.sources.inputs import open_input


@pytest.fixture(scope="package")
def shared_rig(pipeline, tmp_path_factory):
    with running_rig(tmp_path_factory.mktemp("node")) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    yield shared_rig
    shared_rig.stop()
    assert "Passed over" not in shared_rig.log


@pytest.fixture(params=["bag", "live"])
def play(request, pipeline, tmp_path, caplog):
    """Run a list of moments, and return what has `results`, `events`, `warnings` and `wait`."""

    def live(moments, period_sec=None, **settings):
        rig = request.getfixturevalue("rig")
        rig.start(moments, **settings)
        rig.send(moments, period_sec)
        return rig

    def bag(moments, period_sec=None, **changes):
        messages = [
            (*message, index * (period_sec or 0.1))
            for index, moment in enumerate(moments)
            for message in moment.items()
        ]
        settings, path = Settings(**changes), write_bag(tmp_path / "bag", messages)
        stream = Pipeline(pipeline.runtime, settings).stream()
        results = [stream(frame) for _, frame in open_input(path, settings).frames]
        events = [event for result in results for event in result.events]
        return SimpleNamespace(results=results, events=events, warnings=caplog.messages, wait=check)

    def check(done):
        assert done(), caplog.messages

    return {"bag": bag, "live": live}[request.param]
