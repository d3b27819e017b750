"""Takes the options of `ros2 bag record` and `play` that Humble and Jazzy share.

The ROS 2 wheels have no rosbag2. This recorder grows empty files, and this player publishes images.
"""

import argparse
import contextlib
import itertools
import os
import time
from pathlib import Path

STEP_BYTES = 2 * 10**6


def record(options):
    print("recording", options.regex, flush=True)
    options.output.mkdir()
    for part in itertools.count():
        (file := options.output / f"{options.output.name}_{part}.mcap").touch()
        for size in range(0, options.max_bag_size, STEP_BYTES):
            os.truncate(file, size + STEP_BYTES)
            time.sleep(0.05)


def play(options):
    import rclpy
    from sensor_msgs.msg import Image

    from bayes_color.io.bags import bags_in

    rclpy.init(args=[])
    publisher = rclpy.create_node("player").create_publisher(Image, options.topics[0], 10)
    time.sleep(options.delay)
    while not publisher.get_subscription_count():
        time.sleep(0.1)
    for message in bags_in(options.bag_path)[0].messages(options.topics[0], print):
        publisher.publish(message.data)
        time.sleep(1 / options.rate)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["bag"])
    verbs = parser.add_subparsers(required=True)
    recorder, player = verbs.add_parser("record"), verbs.add_parser("play")
    recorder.set_defaults(run=record)
    recorder.add_argument("--regex")
    recorder.add_argument("--output", type=Path)
    for name in ("--max-bag-size", "--max-cache-size"):
        recorder.add_argument(name, type=int)
    player.set_defaults(run=play)
    player.add_argument("bag_path", type=Path)
    player.add_argument("--topics", nargs="+")
    player.add_argument("--loop", action="store_true")
    for name in ("--clock", "--delay", "--rate", "--read-ahead-queue-size"):
        player.add_argument(name, type=float)
    options = parser.parse_args()
    with contextlib.suppress(KeyboardInterrupt):
        options.run(options)
