# The detections of one frame that can be placed: those in range, or with a depth.
std_msgs/Header header
bool valid       # as in DetectedObjects
string validity
GroundObject[] objects
