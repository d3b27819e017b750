# Linear RGB in relative units, and how well each value is known.
std_msgs/Header header
sensor_msgs/Image radiance  # 32FC3
sensor_msgs/Image variance  # 32FC3; infinite where clipped, and the radiance is then a lower bound
string camera_id            # the camera model that produced it; empty if not known
