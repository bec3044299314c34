# An example for regions_file. Lengths are metres and angles radians, as in URDF.
regions:
  # A box on a TF frame. xyz is its middle; xyz and rpy are zero if left out.
  screen: {frame: base_link, xyz: [0.1, 0, 0.8], rpy: [0, -0.3, 0], size: [0.02, 0.3, 0.2]}
  shelf: {frame: base_link, xyz: [0.5, 1.5, 1.2], size: [1.0, 0.3, 0.8]}
  # Looks at this one are eye contact, and looks at the camera then are not.
  face: {frame: base_link, xyz: [0.05, 0, 1.45], size: [0.05, 0.2, 0.2], robot_face: true}

# Frames that TF lacks, each by its pose in its parent. TF wins where it has the frame too.
# A quaternion: [x, y, z, w] may stand in for rpy.
transforms:
  camera_color_optical_frame: {parent: base_link, xyz: [0.1, 0, 1.2], rpy: [-1.5708, 0, -1.5708]}
