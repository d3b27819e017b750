# How full each zone is. The header is that of the frame.
std_msgs/Header header
bool valid        # false if the camera is blind or the whole view has changed; zones is then empty
Zone[] zones
