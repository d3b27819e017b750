"""ROS messages to and from arrays, for live topics and bags alike. They need no ROS."""
