"""Runs a node as a process, until Ctrl-C or SIGTERM."""

import logging
import os
import signal
import threading
import traceback
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from bayes_color.ros.runtime import memory
from bayes_color.ros.runtime.stage import Stage
from bayes_color.ros.runtime.stage_node import StageNode

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class _RosLogHandler(logging.Handler):
    """Sends the library's log to the node's."""

    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each line that calls it.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def run_node(name: str, *stage_types: type[Stage], **options: Any) -> None:
    """Run the stages as one node. `options` are those of `StageNode`."""
    # rclpy's own handlers would shut the context down under threads that still publish.
    signals = _pipe_of_signals()
    memory.expect_frames(large=False)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = StageNode(name, stage_types, **options)
    library_log = logging.getLogger("bayes_color")
    library_log.setLevel(logging.INFO)
    library_log.addHandler(_RosLogHandler(node.get_logger()))
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    stopping = threading.Event()
    stop = node.create_guard_condition(stopping.set)
    threading.Thread(target=lambda: os.read(signals, 1) and stop.trigger(), daemon=True).start()
    while not stopping.is_set():
        try:
            executor.spin_once()
        except Exception:
            # rclpy raises here when asked for a transition that the present state lacks.
            node.get_logger().error(traceback.format_exc())
    # Launch repeats the terminal's Ctrl-C, and Python drops its handlers before it has exited.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    node.close()
    executor.shutdown()
    node.destroy_node()
    rclpy.shutdown()


def _pipe_of_signals() -> int:
    """A byte comes at each signal. A Python handler would not run while the executor waits."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    return reader
