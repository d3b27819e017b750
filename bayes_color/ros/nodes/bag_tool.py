"""The bag_tool executable: what the launch files need of bags, but cannot import themselves."""

import argparse
import contextlib
import ctypes
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from bayes_color.errors import InputError
from bayes_color.io.bags import bags_in, is_bag
from bayes_color.io.bags.quota import CACHE_BYTES, Quota
from bayes_color.io.sources import BagTopic

_SECONDS_BETWEEN_LOOKS = 0.25
_PR_SET_PDEATHSIG = 1


def record(options: argparse.Namespace) -> int:
    """Run `ros2 bag record` until it is stopped or the bag is full."""
    quota = Quota(options.bag, 1e9 * options.max_gb, options.overwrite)
    # An expression, since Humble and later releases take a list of topics in different ways.
    expression = "|".join(map(re.escape, dict.fromkeys(options.topics)))
    command = ["ros2", "bag", "record", "--regex", f"^({expression})$", "--output", options.bag]
    command += ["--max-bag-size", quota.part_bytes, "--max-cache-size", CACHE_BYTES]
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: stops.append(number))
    recorder = subprocess.Popen(
        list(map(str, command)), stdin=subprocess.DEVNULL, preexec_fn=_follow_parent
    )
    try:
        while not stops and recorder.poll() is None:
            if not quota.has_room():
                print("Stopping: the bag is near max_gb, or its disk is nearly full", flush=True)
                break
            with contextlib.suppress(subprocess.TimeoutExpired):
                recorder.wait(_SECONDS_BETWEEN_LOOKS)
    finally:
        recorder.send_signal(signal.SIGINT)
    return recorder.wait()


def describe(options: argparse.Namespace) -> int:
    """Print a bag's path, its topic of frames and its topics of transforms, as JSON."""
    path = options.bag
    bags = bags_in(path) if path.is_dir() or is_bag(path) else []
    if len(bags) != 1:
        raise InputError(f"{path} is not one bag; give a rosbag2 folder, or an .mcap or .db3 file")
    frames, topics = BagTopic(bags[0]), bags[0].count_messages()
    frames.open(options.topics)
    if any(topic.encoding != "cdr" for topic in topics if topic.name == frames.topic):
        raise InputError(f"{path} is from ROS 1: use `bayes-color recognize`, or rosbags-convert")
    # Those in the innermost namespace that holds the camera come last, and so are kept.
    transforms = {
        name: topic.name
        for topic in sorted(topics, key=lambda topic: len(topic.name))
        for name in ("/tf", "/tf_static")
        if topic.name.endswith(name) and frames.topic.startswith(topic.name[: 1 - len(name)])
    }
    found = {"path": str(bags[0].path), "topic": frames.topic, "type": frames.type}
    print(json.dumps({**found, "transforms": transforms}))
    return 0


def _follow_parent() -> None:
    """Have the recorder interrupted by this process alone, also when this one is killed."""
    os.setsid()
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGINT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(required=True)
    for job in (describe, record):
        verb = verbs.add_parser(job.__name__, help=job.__doc__)
        verb.set_defaults(run=job)
        verb.add_argument("bag", type=lambda text: Path(text).expanduser().absolute())
        verb.add_argument("topics", nargs="*")
    verb.add_argument("--max-gb", type=float, default=10)
    verb.add_argument("--overwrite", action="store_true")
    options = parser.parse_args()
    try:
        sys.exit(options.run(options))
    except (InputError, OSError) as error:
        sys.exit(str(error))
