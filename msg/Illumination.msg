# The lights of one frame.
std_msgs/Header header
Light[] lights
