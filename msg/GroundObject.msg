# Where a detection stands on the ground.
DetectedObject detection
geometry_msgs/Point position  # in the header's frame; NaN if its foot is out of range
float32 range                 # metres along the ground from the point below the camera
