# The detections of one frame, on the ground.
std_msgs/Header header
bool valid       # as in DetectedObjects
string validity
GroundObject[] objects
