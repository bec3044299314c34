"""Turns the robot towards what a person has looked at for a second. Set target_frame:=base_link."""

import math
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist

from gaze_msgs.msg import GazeArray


def _turn(message: GazeArray) -> None:
    command = Twist()
    for gaze in message.gazes if message.header.frame_id == "base_link" else ():
        if gaze.has_target_point and not gaze.eye_contact and gaze.dwell.sec >= 1:
            bearing_rad = math.atan2(gaze.target_point.y, gaze.target_point.x)
            command.angular.z = max(-0.5, min(0.5, bearing_rad))
            break
    wheels.publish(command)
    silence.reset()


rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
node = rclpy.create_node("turn_to_gaze")
wheels = node.create_publisher(Twist, "cmd_vel", 1)
silence = node.create_timer(1.0, lambda: wheels.publish(Twist()))  # Stop when no results come.
node.create_subscription(GazeArray, "gaze/targets", _turn, 1)
with suppress(KeyboardInterrupt):
    rclpy.spin(node)
wheels.publish(Twist())
