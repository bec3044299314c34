"""examples/turn_to_gaze.py, in its own process."""

import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist

from gaze_msgs.msg import Gaze, GazeArray

EXAMPLE = Path(__file__).parents[2] / "examples" / "turn_to_gaze.py"


def test_it_turns_towards_a_steady_target(rig):
    assert len(EXAMPLE.read_text().splitlines()) <= 30
    commands = rig.listen(Twist, "/example/cmd_vel")
    targets = rig.node.create_publisher(GazeArray, "/example/gaze/targets", 1)
    rig.publishers["targets"] = targets
    command = [sys.executable, EXAMPLE, "--ros-args", "-r", "__ns:=/example"]
    # A test run in the background would hand down that Ctrl-C is ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(command, env=rig.environment, preexec_fn=heed)

    def answer(left_m, frame_id="base_link", seconds=1, turns=False, **fields):
        gaze = Gaze(**{"has_target_point": True} | fields)
        gaze.target_point.x, gaze.target_point.y, gaze.dwell.sec = 2.0, left_m, seconds
        message = GazeArray(gazes=[gaze])
        message.header.frame_id = frame_id
        commands.clear()
        targets.publish(message)
        rig.wait(lambda: any(x.angular.z for x in commands) if turns else commands)
        return max((x.angular.z for x in commands), key=abs)

    try:
        rig.wait_for_subscriptions(["targets"])
        rig.wait(lambda: rig.node.count_publishers("/example/cmd_vel"))
        rig.pause(0.5)
        assert [answer(x, turns=True) for x in (0.2, -0.2, 5.0)] == pytest.approx(
            [0.1, -0.1, 0.5], abs=1e-3
        )
        assert answer(1.0, "optical") == answer(1.0, seconds=0) == 0
        assert answer(1.0, eye_contact=True) == answer(1.0, has_target_point=False) == 0
        answer(1.0, turns=True)
        rig.wait(lambda: commands[-1].angular.z == 0)  # No more results come.
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    finally:
        process.kill()
        process.wait()
