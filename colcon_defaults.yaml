# colcon does not look for packages inside a package.
build: {base-paths: [".", "gaze_msgs"]}
test: {base-paths: [".", "gaze_msgs"]}
