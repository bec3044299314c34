"""Turns the robot towards what a person has looked at for a second.

Run it beside: ros2 launch gaze_perception gaze.launch.py target_frame:=base_link
"""

import math

import rclpy
from geometry_msgs.msg import Twist

from gaze_msgs.msg import GazeArray


def turn(message: GazeArray) -> None:
    """Steer towards the first steady target, and otherwise stand still."""
    command = Twist()
    for gaze in message.gazes if message.header.frame_id == "base_link" else ():
        if gaze.has_target_point and not gaze.eye_contact and gaze.dwell.sec >= 1:
            bearing_rad = math.atan2(gaze.target_point.y, gaze.target_point.x)
            command.angular.z = max(-0.5, min(0.5, bearing_rad))
            break
    wheels.publish(command)


rclpy.init()
node = rclpy.create_node("turn_to_gaze")
wheels = node.create_publisher(Twist, "cmd_vel", 1)
node.create_subscription(GazeArray, "gaze/targets", turn, 1)
rclpy.spin(node)
