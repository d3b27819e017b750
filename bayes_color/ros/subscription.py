"""A subscription that receives from reliable and best-effort publishers alike."""

from collections.abc import Callable
from typing import Any, Literal

import pydantic
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from bayes_color.io.yaml_file import validate


class _Overrides(pydantic.BaseModel):
    reliability: Literal["auto", "reliable", "best_effort"] = "auto"
    depth: int = pydantic.Field(default=2, ge=1, le=1000)


class MatchingSubscription:
    """Subscribes reliably while every publisher is reliable, and best effort otherwise.

    A fixed choice fails either way: a reliable subscriber hears no best-effort camera, and a
    best-effort one loses most large images.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        callback: Callable[[Any], None],
        take_latched: bool = True,
    ) -> None:
        self._node, self._type, self._name, self._callback = node, message_type, topic, callback
        self.topic: str = node.resolve_topic_name(topic)
        self._overrides = self._read_overrides()
        self._wants_latched = take_latched
        self._policies = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
        self._subscription: Any = None
        self.refresh()

    def refresh(self) -> None:
        """Look at the publishers, and subscribe anew if they need another QoS."""
        policies = self._choose_policies()
        if self._subscription is None or policies != self._policies:
            self.close()
            self._policies = policies
            qos = QoSProfile(
                depth=self._overrides.depth, reliability=policies[0], durability=policies[1]
            )
            self._subscription = self._node.create_subscription(
                self._type, self._name, self._receive, qos
            )

    def close(self) -> None:
        """Unsubscribe."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _receive(self, message: Any) -> None:
        self._wants_latched = False
        self._callback(message)

    def _choose_policies(self) -> tuple[ReliabilityPolicy, DurabilityPolicy]:
        offers = [p.qos_profile for p in self._node.get_publishers_info_by_topic(self.topic)]
        reliability, durability = self._policies
        if offers:
            reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
            reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            if any(qos.durability != DurabilityPolicy.TRANSIENT_LOCAL for qos in offers):
                durability = DurabilityPolicy.VOLATILE
            elif self._wants_latched:
                # Brackets may be minutes apart: fetch the one sent before we came.
                durability = DurabilityPolicy.TRANSIENT_LOCAL
        if self._overrides.reliability != "auto":
            reliability = ReliabilityPolicy[self._overrides.reliability.upper()]
        return reliability, durability

    def _read_overrides(self) -> _Overrides:
        # rclpy's own overrides would freeze the first choice, so these only take its names.
        prefix = f"qos_overrides.{self.topic}.subscription"
        values = {}
        for policy, default in _Overrides():
            name = f"{prefix}.{policy}"
            if not self._node.has_parameter(name):
                descriptor = ParameterDescriptor(
                    description=f"The {policy} of the subscription to {self.topic}.",
                    read_only=True,
                    dynamic_typing=True,
                )
                self._node.declare_parameter(name, default, descriptor)
            values[policy] = self._node.get_parameter(name).value
        return validate(prefix, values, _Overrides)
