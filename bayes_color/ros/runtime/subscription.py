"""A subscription that receives from reliable and best-effort publishers alike."""

from collections.abc import Callable
from typing import Any, Literal

import pydantic
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from bayes_color.io.formats.yaml_file import validate

# Humble tells a callback nothing about its message.
_GIVES_INFO = hasattr(Subscription, "CallbackType")


class _Overrides(pydantic.BaseModel):
    reliability: Literal["auto", "reliable", "best_effort"] = "auto"
    depth: int = pydantic.Field(ge=1, le=1000)


class MatchingSubscription:
    """Subscribes reliably while every publisher is reliable, and best effort otherwise.

    A fixed choice fails either way: a reliable subscriber hears no best-effort camera, and a
    best-effort one loses most large images.

    Args:
        depth: Unless a parameter overrides it.
        on_missed: Told how many messages of a lone publisher were skipped.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        callback: Callable[[Any], None],
        take_latched: bool = True,
        depth: int = 2,
        group: CallbackGroup | None = None,
        on_missed: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._node, self._type, self._name, self._callback = node, message_type, topic, callback
        self.topic: str = node.resolve_topic_name(topic)
        self._overrides = self._read_overrides(_Overrides(depth=depth))
        self._group, self._on_missed = group, on_missed
        self._publishers = self._last_number = 0
        self._wants_latched = take_latched
        self._policies = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
        self._subscription: Any = None
        self.refresh()

    def refresh(self) -> None:
        """Look at the publishers, and subscribe anew if they need another QoS."""
        offers = [p.qos_profile for p in self._node.get_publishers_info_by_topic(self.topic)]
        self._publishers, policies = len(offers), self._choose_policies(offers)
        if self._subscription is None or policies != self._policies:
            self.close()
            self._policies = policies
            qos = QoSProfile(
                depth=self._overrides.depth, reliability=policies[0], durability=policies[1]
            )
            receive: Any = self._receive if _GIVES_INFO else lambda m: self._receive(m, {})
            self._subscription = self._node.create_subscription(
                self._type, self._name, receive, qos, callback_group=self._group
            )

    def close(self) -> None:
        """Unsubscribe."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _receive(self, message: Any, info: dict[str, Any]) -> None:
        self._wants_latched = False
        number = (self._publishers == 1 and info.get("publication_sequence_number")) or 0
        if 0 < self._last_number < number - 1:
            self._on_missed(number - 1 - self._last_number)
        self._last_number = number
        self._callback(message)

    def _choose_policies(
        self, offers: list[QoSProfile]
    ) -> tuple[ReliabilityPolicy, DurabilityPolicy]:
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

    def _read_overrides(self, defaults: _Overrides) -> _Overrides:
        # rclpy's own overrides would freeze the first choice, so these only take its names.
        prefix = f"qos_overrides.{self.topic}.subscription"
        values = {}
        for policy, default in defaults:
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
