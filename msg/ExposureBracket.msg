# Several exposures of one scene. They travel together, so none can be lost alone.
std_msgs/Header header
sensor_msgs/Image[] images

# One value for each image.
float64[] exposure_times  # seconds
float64[] gains           # linear; empty if not known
float64[] f_numbers       # empty if not known
