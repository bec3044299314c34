"""The node's process, from its start to its end."""

import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from recordings import COLOR, INFO, write_rgbd
from ros.rig import EYES_M, running_rig, shots
from rosgraph_msgs.msg import Clock

from gaze_msgs.msg import GazeEvent
from gaze_perception import Settings
from gaze_perception.ros.player import running_node
from gaze_perception.sources.inputs import open_input


def test_it_starts_by_itself_and_says_what_a_stream_says(pipeline, frame, tmp_path):
    stream = pipeline.stream()
    with running_node(Settings(device="cpu")) as player:
        player.connect(with_depth=True)
        for _, recorded in open_input(write_rgbd(tmp_path, frame, 5), Settings()).frames:
            result, expected = player.ask(recorded), stream(recorded)
            assert replace(result, gazes=(), objects=()) == replace(expected, gazes=(), objects=())
            (gaze,) = result.gazes
            assert gaze.origin == pytest.approx(EYES_M, abs=0.015)
            assert gaze.direction == pytest.approx(expected.gazes[0].direction, abs=1e-3)
            assert [x.label for x in result.objects] == [x.label for x in expected.objects]
        assert (gaze.dwell, player.heard[-1][1].camera_frame_id) == (0.4, frame.frame_id)


def test_in_a_namespace_with_a_clock_that_stands_still_until_ctrl_c(pipeline, tmp_path):
    def under(namespace, moments):
        return [{namespace + topic: x for topic, x in moment.items()} for moment in moments]

    with running_rig(tmp_path, "-p", "use_sim_time:=true", namespace="/left") as rig:
        assert rig.state() == "unconfigured"
        clock, now = rig.node.create_publisher(Clock, "/clock", 1), Clock()
        now.clock.sec = 103
        rig.node.create_timer(0.1, lambda: clock.publish(now))
        rig.plug(under("/right", shots(1)))
        rig.start(moments := under("/left", shots(5)))
        rig.status()
        rig.send(moments)
        rig.wait(lambda: rig.events and rig.diagnostics[-1].header.stamp.sec == 103)
        assert rig.results[-1].gazes[0].has_depth
        assert not any(rig.publishers[f"/right{x}"].get_subscription_count() for x in (COLOR, INFO))

        for _ in range(2):  # ros2 launch sends it again.
            rig.process.send_signal(signal.SIGINT)
        assert rig.process.wait(30) == 0
        for _ in range(100):
            rig.spin()
        assert [x.end_reason for x in rig.events] == [GazeEvent.NONE, GazeEvent.LOST]
        assert "Traceback" not in rig.log


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [("model:=/no/such/file", "no weights file"), ("max_people:=0", "from 1 to 40")],
)
def test_a_bad_parameter_ends_it_with_one_message(rig, parameter, cause):
    command = [sys.executable, "-m", "gaze_perception.ros.node", "--ros-args", "-p", parameter]
    done = subprocess.run(
        [*command, "-r", "__ns:=/bad"],
        env=rig.environment,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert cause in line
