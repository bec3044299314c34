# All that one frame shows. It is published for each processed frame, also when nobody is there.

std_msgs/Header header   # The colour image's stamp, and the frame that the numbers are in.
string camera_frame_id   # The colour camera's optical frame.
uint32 width             # Of the colour image.
uint32 height
Gaze[] gazes
SceneObject[] objects
