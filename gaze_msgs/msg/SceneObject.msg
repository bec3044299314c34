# A detected thing, or a person's body. Metres are in the frame of the GazeArray's header.

int32 id                     # Stays the same while the object stays in view.
string external_id           # Its id in another detector; empty for our own detections.
string label                 # A COCO class, such as "cup", or the other detector's class_id.
float32 confidence
float32[4] box_px            # x0, y0, x1, y1 in the colour image. Out of view, it has no area.
bool has_depth               # If false, center and size are zero.
geometry_msgs/Point center   # The middle of the box, on the object's visible side.
geometry_msgs/Vector3 size   # Its thickness cannot be seen, and is the smaller of the other two.
