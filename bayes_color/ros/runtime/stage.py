"""A stage is one job of a node. A node runs one stage, or a chain that hands arrays along."""

import os
import threading
import time
import traceback
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, ClassVar

import pydantic
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions
from std_msgs.msg import Header

from bayes_color.errors import InputError
from bayes_color.ros.runtime import qos
from bayes_color.ros.runtime.backpressure import Backpressure
from bayes_color.ros.runtime.health import Health
from bayes_color.ros.runtime.subscription import MatchingSubscription


class Stage:
    """One step of the pipeline in a node, with its topics and one thread.

    Attributes:
        Settings: Its parameters.
        live: Those that may change while it is configured.
        downstream: The next stage in the same process.
        backpressure: Shared by the stages of a process.
    """

    name: ClassVar[str]
    Settings: ClassVar[type[pydantic.BaseModel]]
    live: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, node: Node, upstream: "Stage | None") -> None:
        self.node, self.is_first = node, upstream is None
        self.backpressure: Backpressure = upstream.backpressure if upstream else Backpressure(node)
        self.log = node.get_logger()
        self.downstream: FrameStage | None = None
        self.stopping = threading.Event()
        self.subscriptions: list[MatchingSubscription] = []
        self._cleanups: list[Callable[[], object]] = []
        self._thread: threading.Thread | None = None

    def configure(self, settings: Any) -> None:
        """Load models and advertise. Raises `InputError` for a bad setting or file."""
        raise NotImplementedError

    def prepare(self, settings: Any, changed: Collection[str] = ()) -> Callable[[], None]:
        """Check and load what `live` parameters need; return what puts them to use.

        A file is read again only if its own parameter is among those `changed`.
        """
        raise NotImplementedError

    def run(self) -> None:
        """The thread's work, until `stopping` is set."""
        raise NotImplementedError

    def report(self) -> DiagnosticStatus:
        """The status of the running stage."""
        raise NotImplementedError

    @property
    def is_running(self) -> bool:
        """Whether it has been started, and not stopped."""
        return self._thread is not None and self._thread.is_alive()

    @property
    def state_folder(self) -> Path:
        """Where this node keeps what it learns by itself."""
        home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
        return home / "bayes_color" / self.node.get_fully_qualified_name()[1:]

    def start(self) -> None:
        """Start work."""
        self.stopping.clear()
        self._thread = threading.Thread(target=self.run, name=self.name)
        self._thread.start()

    def stop(self) -> None:
        """Unsubscribe, and wait for the thread."""
        while self.subscriptions:
            self.subscriptions.pop().close()
        self.stopping.set()
        if self._thread:
            self._thread.join()

    def close(self) -> None:
        """Undo `configure`."""
        while self._cleanups:
            self._cleanups.pop()()

    def on_close(self, cleanup: Callable[[], object]) -> None:
        """Have `close` call this."""
        self._cleanups.append(cleanup)

    def advertise(self, message_type: type, topic: str, profile: QoSProfile = qos.STREAM) -> Any:
        """A publisher whose QoS the user can override."""
        options = QoSOverridingOptions.with_default_policies()
        # rclpy writes overrides into the profile that it is given.
        own_profile = QoSProfile(depth=profile.depth, durability=profile.durability)
        publisher = self.node.create_publisher(
            message_type, topic, own_profile, qos_overriding_options=options
        )
        self.on_close(lambda: self.node.destroy_publisher(publisher))
        return publisher

    def advertise_result(self, message_type: type, topic: str) -> Any:
        """A publisher for `pass_on`. With a stage downstream, its last message may be stale."""
        return self.advertise(message_type, topic, qos.NEWEST if self.downstream else qos.LATCHED)

    def serve(self, service_type: type, name: str, callback: Callable[[Any, Any], Any]) -> None:
        """Offer a service."""
        service = self.node.create_service(service_type, name, callback)
        self.on_close(lambda: self.node.destroy_service(service))

    def subscribe(
        self, message_type: type, topic: str, callback: Callable[[Any], None], **options: Any
    ) -> None:
        """Subscribe until the stage stops. `options` are those of `MatchingSubscription`."""
        self.subscriptions.append(
            MatchingSubscription(self.node, message_type, topic, callback, **options)
        )

    def pass_on(self, value: Any, header: Header, publisher: Any, encode: Callable) -> None:
        """Hand a result to the next stage, and publish it unless only that stage wants it."""
        # There is no room for the copies of a large message beside the next stage's work.
        is_large = self.backpressure.is_large
        if self.downstream and not is_large:
            self.downstream.submit(value, header)
        if not self.downstream or publisher.get_subscription_count():
            publisher.publish(encode(value, header))
        if self.downstream and is_large:
            self.downstream.submit(value, header)


class FrameStage(Stage):
    """A stage that works on the newest frame, and counts those that it had no time for.

    Attributes:
        between_frames: Hold it to change what `process` uses.
    """

    def __init__(self, node: Node, upstream: Stage | None) -> None:
        super().__init__(node, upstream)
        self.health = Health()
        self.between_frames = threading.Lock()
        self._waiting: tuple[list[Any], Header, float] | None = None
        self._changed = threading.Condition()

    def condense(self, frame: Any) -> Any:
        """A first step, whose result goes to `process`. The frame is freed in between."""
        return frame

    def process(self, frame: Any, header: Header, /) -> str:
        """Work on one frame. Returns a warning for the user, or nothing."""
        raise NotImplementedError

    def subscribe_large(
        self,
        message_type: type,
        topic: str,
        images_in: Callable[[Any], list[Any]],
        submit: Callable[..., None],
    ) -> None:
        """Subscribe with backpressure, to messages that may be too large to hold several of."""

        def receive(message: Any) -> None:
            submit(message, arrival=self.backpressure.admit(images_in(message)))

        options = {"depth": 1, "group": self.backpressure, "on_missed": self.health.missed}
        self.subscribe(message_type, topic, receive, **options)

    def submit(self, frame: Any, header: Header | None = None, arrival: float = 0.0) -> None:
        """Take a message, or a value and its header from the stage before."""
        with self._changed:
            self.health.received(dropped_another=self._waiting is not None)
            self.backpressure.count(self._waiting is None)
            self._waiting = ([frame], header or frame.header, arrival or time.monotonic())
            self._changed.notify()

    def discard_waiting(self) -> None:
        """Forget the frame that waits, if any."""
        with self._changed:
            self.backpressure.count(-(self._waiting is not None))
            self._waiting = None
            self._changed.notify()

    def stop(self) -> None:
        self.stopping.set()
        self.discard_waiting()
        super().stop()

    def run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self.stopping.is_set())
                if self._waiting is None or self.stopping.is_set():
                    return
                job, self._waiting = self._waiting, None
            self._attempt(*job)
            self.backpressure.count(-1)

    def report(self) -> DiagnosticStatus:
        topics = ", ".join(subscription.topic for subscription in self.subscriptions)
        return self.health.report(topics or "the stage before")

    def refuse(self, error: Exception) -> None:
        """Count a frame that cannot be used, and log the cause if it is new."""
        is_expected = isinstance(error, InputError | OSError)
        if self.health.refused(str(error) if is_expected else repr(error)):
            self.log.error(f"{self.name}: {error if is_expected else traceback.format_exc()}")

    def _attempt(self, holder: list[Any], header: Header, arrival: float) -> None:
        try:
            with self.between_frames:
                # Popped, so that no caller keeps the frame in memory.
                warning = self.process(self.condense(holder.pop()), header)
        except Exception as error:
            self.refuse(error)
        else:
            if self.health.processed(time.monotonic() - arrival, warning) and warning:
                self.log.warning(f"{self.name}: {warning}")
