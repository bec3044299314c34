"""Starts the gaze node, and RViz on request. Each setting is an argument."""

from dataclasses import fields
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from gaze_perception.settings import Settings
from launch import LaunchContext, LaunchDescription

CONFIG = Path(get_package_share_directory("gaze_perception")) / "config"


def gaze_node(context: LaunchContext) -> list[Node]:
    """Make the node. An argument that is given wins over the parameter file."""
    given = {
        entry.name: ParameterValue(LaunchConfiguration(entry.name), value_type=type(entry.default))
        for entry in fields(Settings)
        if context.launch_configurations[entry.name]
    }
    params_file = Path(context.launch_configurations["params_file"]).expanduser()
    Settings.from_file(params_file)  # ROS would pass over a missing file or a misspelt name.
    return [
        Node(
            package="gaze_perception",
            executable="gaze_node",
            name="gaze",
            parameters=[params_file, given],
            output="screen",
            on_exit=Shutdown(),
        )
    ]


def generate_launch_description() -> LaunchDescription:
    """Describe the launch."""
    arguments = [
        ("params_file", str(CONFIG / "gaze.yaml"), "The node's parameters."),
        ("rviz", "false", "Also start RViz."),
        ("rviz_frame", "camera_color_optical_frame", "RViz's fixed frame."),
        *((entry.name, "", entry.metadata["description"]) for entry in fields(Settings)),
    ]
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=description)
                for name, default, description in arguments
            ),
            OpaqueFunction(function=gaze_node),
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=[
                    "-d",
                    str(CONFIG / "gaze.rviz"),
                    "-f",
                    LaunchConfiguration("rviz_frame"),
                ],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
