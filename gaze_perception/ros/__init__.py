"""The only part that imports ROS."""
