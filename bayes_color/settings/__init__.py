"""The nodes' parameters, which the commands take too. They need no ROS."""
