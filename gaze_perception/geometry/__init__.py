"""Camera, depth and cone arithmetic. No model and no ROS."""
