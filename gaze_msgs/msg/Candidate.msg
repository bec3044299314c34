# Something that a person may be looking at.

uint8 kind           # One of the kinds in Gaze.
int32 id             # An object's id, a person_id or a region's number; otherwise -1.
string label
float32 probability
