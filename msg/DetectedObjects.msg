# Everything found in one frame.
std_msgs/Header header

# When false the camera could not see, and an empty list does not mean that nothing is there.
bool valid
string validity  # "ok", or why not

DetectedObject[] objects
