"""Quality of service, by intent."""

from rclpy.qos import DurabilityPolicy, QoSProfile

STREAM = QoSProfile(depth=5)
"""Reliable, so that reliable and best-effort subscribers can both receive it."""
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For what is sent rarely: a subscriber that comes late still gets the last message."""
NEWEST = QoSProfile(depth=1)
"""For large messages that replace each other."""
EVERY_MESSAGE = QoSProfile(depth=100)
"""For small messages that do not replace each other."""
