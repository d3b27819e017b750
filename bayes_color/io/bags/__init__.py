"""ROS 1 and ROS 2 bags, without ROS.

rosbags turns bytes into messages and writes bags. Its readers refuse a file that was cut short,
or an MCAP file of ROS 1 messages, and keep the whole index in memory; so the files are read here,
from front to back.
"""

from bayes_color.io.bags.reader import Bag, bags_in, is_bag
from bayes_color.io.bags.writer import BagWriter

__all__ = ["Bag", "BagWriter", "bags_in", "is_bag"]
