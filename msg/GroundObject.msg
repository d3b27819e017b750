# Where a detection stands on the ground.
DetectedObject detection
geometry_msgs/Point position  # in the header's frame
float32 range                 # metres along the ground from the point below the camera
