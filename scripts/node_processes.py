"""Starts nodes as processes and talks to them from outside, for the demo, tests and benchmarks."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import rclpy
import yaml
from ament_index_python.packages import get_package_prefix
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile

from bayes_color.ros.environment import node_environment


class Outsider:
    """A node of its own, and the processes that it starts, in a namespace of their own."""

    def __init__(self, node: Any, executor: SingleThreadedExecutor, folder: Path) -> None:
        self.node, self.folder, self._executor = node, folder, executor
        self.namespace: str = node.get_namespace()
        self.processes: dict[str, subprocess.Popen] = {}

    def start(self, executable: str, *ros_arguments: str, **parameters: Any) -> None:
        """Start one of the package's nodes, in the environment that the launch files give it."""
        file = self.folder / f"{executable}.yaml"
        parameters.setdefault("use_sim_time", False)
        plain = {k: str(v) if isinstance(v, Path) else v for k, v in parameters.items()}
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": plain}}))
        program = Path(get_package_prefix("bayes_color"), "lib", "bayes_color", executable)
        options = ["-r", f"__ns:={self.namespace}", "--params-file", file, *ros_arguments]
        profile = program.parents[2] / "share/bayes_color/config/fastdds_memory.xml"
        added = node_environment(os.environ, str(profile))
        self.run(executable, [program, "--ros-args", *options], **added)

    def run(self, name: str, command: list, **environment: str) -> None:
        """Start any command, keeping its output."""
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                command,
                stdout=log,
                stderr=subprocess.STDOUT,
                cwd=self.folder,
                env={**os.environ, **environment, "ROS_HOME": str(self.folder)},
            )

    def stop(self, name: str, how: int = signal.SIGINT) -> int:
        """Signal a process, and return its exit status."""
        process = self.processes.pop(name)
        process.send_signal(how)
        try:
            return process.wait(60)
        finally:
            process.kill()

    def peak_megabytes(self, name: str) -> float:
        """The most memory that a running process has had."""
        status = Path(f"/proc/{self.processes[name].pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6

    def log(self) -> str:
        """All that the processes have printed."""
        return "".join(path.read_text() for path in sorted(self.folder.glob("*.log")))

    def listen(self, message_type: type, topic: str, qos: QoSProfile | int = 20) -> list:
        """A list that fills with a topic's messages."""
        received: list = []
        self.node.create_subscription(message_type, topic, received.append, qos)
        return received

    def wait(self, condition: Callable[[], Any], what: str, seconds: float = 120) -> Any:
        """Spin until the condition gives something true, and return that."""
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            dead = [name for name, process in self.processes.items() if process.poll() is not None]
            if dead or time.monotonic() > deadline:
                cause = f"{dead} exited" if dead else f"{seconds} s passed"
                raise TimeoutError(f"{cause} while waiting for {what}\n{self.log()}")
            self._executor.spin_once(timeout_sec=0.02)
        return value

    def pause(self, seconds: float) -> None:
        """Spin for a while."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def call(self, service_type: Any, name: str, /, **fields: Any) -> Any:
        """Call a service."""
        client = self.node.create_client(service_type, name)
        self.wait(client.service_is_ready, name)
        future = client.call_async(service_type.Request(**fields))
        self.wait(future.done, f"the answer of {name}")
        self.node.destroy_client(client)
        return future.result()


@contextlib.contextmanager
def outsider() -> Iterator[Outsider]:
    """An `Outsider` whose processes end with the block."""
    if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") != "LOCALHOST":
        raise RuntimeError("run this through scripts/loopback.bash, so that DDS stays local")
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    node = rclpy.create_node("outsider", namespace=f"run_{uuid.uuid4().hex[:8]}", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        cleanup.callback(rclpy.shutdown, context=context)
        cleanup.callback(node.destroy_node)
        cleanup.callback(executor.shutdown)
        outside = Outsider(node, executor, Path(folder))
        try:
            yield outside
        finally:
            for name in outside.processes:
                cleanup.callback(outside.stop, name)
