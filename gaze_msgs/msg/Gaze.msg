# One person, and what they look at. Metres are in the frame of the GazeArray's header.

uint8 UNKNOWN=0        # Somewhere in the picture, but the model cannot say where.
uint8 OBJECT=1
uint8 PERSON=2
uint8 ROBOT=3          # The camera, or the region that is the robot's face.
uint8 REGION=4         # A place that the user has named.
uint8 SURFACE=5        # A place in the picture with no known object, or the person's own body.
uint8 OUT_OF_FRAME=6

int32 person_id                     # Stays the same until the person is unseen for ten seconds.
float32[4] head_box_px              # x0, y0, x1, y1 in the colour image.
float32 head_confidence

bool has_depth                      # If false, origin is zero.
geometry_msgs/Point origin          # The point between the eyes.
geometry_msgs/Vector3 direction     # A unit vector, always given. Given both, from origin to target_point.
float32 direction_sigma_rad         # The direction's standard deviation, about each axis.

uint8 target_kind
float32[2] target_px                # The best guess inside the picture, always given.
bool has_target_point               # If false, target_point is zero.
geometry_msgs/Point target_point
int32 target_id                     # An object's id, a person_id or a region's number; otherwise -1.
string target_label
float32 target_confidence
Candidate[] candidates              # Up to five objects, people, regions and the robot, the likeliest first.

float32 out_of_frame_probability    # Looking at the camera counts as out of frame.
float32 eye_contact_probability
bool eye_contact                    # Steady over time.
builtin_interfaces/Duration dwell   # The time on this target.
