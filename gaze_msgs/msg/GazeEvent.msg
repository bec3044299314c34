# The start or end of a spell of attention. Every START gets one END with the same event_id.

uint8 LOOK=0              # At an object, a person or a region.
uint8 EYE_CONTACT=1       # With the robot.
uint8 MUTUAL_GAZE=2       # Two people look at each other.
uint8 JOINT_ATTENTION=3   # Two people, or a person and the robot, look at one target.

uint8 START=0
uint8 END=1

uint8 NONE=0              # The end_reason of a START.
uint8 LOOKED_AWAY=1
uint8 LOST=2              # Someone left or stayed hidden, or the camera or the node stopped.
uint8 TIME_JUMP=3

int32 ROBOT_ID=-1

std_msgs/Header header                 # The stamp of the frame that settled it.
int32 event_id
uint8 kind
uint8 phase
int32[] person_ids                     # Who began it comes first. The robot is ROBOT_ID.
uint8 target_kind                      # One of the kinds in Gaze.
int32 target_id                        # As in Gaze; -1 for eye contact and mutual gaze.
string target_label
builtin_interfaces/Time onset          # When it really began, before any hysteresis.
builtin_interfaces/Duration duration   # From onset to the last frame that showed it.
uint8 end_reason
