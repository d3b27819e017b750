"""The lifecycle node that runs stages: its parameters, transitions and diagnostics."""

import traceback
from collections.abc import Callable, Sequence
from typing import Any

import pydantic
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter

from bayes_color._native.kernels import limit_threads
from bayes_color.errors import InputError
from bayes_color.ros.runtime import health, memory, parameters, qos
from bayes_color.ros.runtime.stage import Stage

_TICK_SECONDS = 1.0


class NodeSettings(pydantic.BaseModel):
    """The parameters of every node."""

    autostart: bool = pydantic.Field(
        True, description="Configure and activate without waiting for a lifecycle manager."
    )
    threads: int = pydantic.Field(0, ge=0, description="The most threads for a frame; 0: all cores")


class StageNode(LifecycleNode):
    """Runs a chain of stages. If it cannot start, it says why and waits for better parameters."""

    def __init__(
        self,
        name: str,
        stage_types: Sequence[type[Stage]],
        settings: type[NodeSettings] = NodeSettings,
        choose: Callable[[Any], Sequence[type[Stage]]] | None = None,
    ) -> None:
        """`choose` picks among the stages by the node's parameters; by default all run."""
        super().__init__(name)
        self._choose = choose or (lambda _: stage_types)
        self._settings = settings
        self._models = [settings, *(stage.Settings for stage in stage_types)]
        self._stages: list[Stage] = []
        self._is_active = False
        self._failure = ""
        for model in self._models:
            parameters.declare(self, model)
        self.add_on_set_parameters_callback(self._change_parameters)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", qos.STREAM)
        # All that wakes an idle node. It must tick even while simulated time stands still.
        self.create_timer(_TICK_SECONDS, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._starter = self.create_guard_condition(self._autostart)
        self._starter.trigger()

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        try:
            limit_threads(parameters.read(self, self._settings).threads)
            for stage_type in self._choose(self):
                stage = stage_type(self, self._stages[-1] if self._stages else None)
                if self._stages:
                    self._stages[-1].downstream = stage  # type: ignore[assignment]
                self._stages.append(stage)
            for stage in self._stages:
                stage.configure(parameters.read(self, stage.Settings))
        except Exception as error:
            self.close()
            return self._fail(error)
        # Loading or compiling the kernels leaves much free memory behind.
        memory.give_back()
        self._failure = ""
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        try:
            for stage in reversed(self._stages):
                stage.start()
        except Exception as error:
            self.on_deactivate(state)
            return self._fail(error)
        self._is_active, self._failure = True, ""
        self.get_logger().info("active")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        self._is_active = False
        for stage in self._stages:
            stage.stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self.close()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_cleanup

    def close(self) -> None:
        """Stop the stages and release all that they hold."""
        self.on_deactivate(None)
        while self._stages:
            self._stages.pop().close()

    def _fail(self, error: Exception) -> TransitionCallbackReturn:
        # rclpy would swallow the exception without a word.
        is_expected = isinstance(error, InputError | OSError)
        self._failure = f"cannot start: {error if is_expected else repr(error)}"
        self.get_logger().error(self._failure if is_expected else traceback.format_exc())
        return TransitionCallbackReturn.FAILURE

    def _autostart(self) -> None:
        wanted = self.get_parameter("autostart").value and not self._stages
        if wanted and self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
            self.trigger_activate()

    def _change_parameters(self, changed: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in changed}
        try:
            self._check_and_apply(changes)
        except (InputError, OSError) as error:
            self.get_logger().error(f"kept the old parameters: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _check_and_apply(self, changes: dict[str, Any]) -> None:
        for model in self._models:
            parameters.check(model, changes)
        ours = {name for model in self._models for name in model.model_fields} & changes.keys()
        if ours and self._failure and not self._stages:
            self._starter.trigger()
        if self._stages and (fixed := ours.difference(*(stage.live for stage in self._stages))):
            raise InputError(
                f"{', '.join(sorted(fixed))} can change only while the node is unconfigured"
            )
        commits = [
            stage.prepare(parameters.read(self, stage.Settings, changes), ours)
            for stage in self._stages
            if ours & stage.live
        ]
        for commit in commits:
            commit()

    def _tick(self) -> None:
        self._publish_diagnostics()
        for stage in self._stages:
            for subscription in stage.subscriptions:
                subscription.refresh()

    def _publish_diagnostics(self) -> None:
        if self._is_active:
            statuses = {stage.name: stage.report() for stage in self._stages}
        else:
            level = health.ERROR if self._failure else health.WARN
            report = health.status(level, self._failure or "not active")
            statuses = {"lifecycle": report}
        own_name = self.get_fully_qualified_name()
        for part, status in statuses.items():
            status.name, status.hardware_id = f"{own_name[1:]}: {part}", own_name
        message = DiagnosticArray(status=list(statuses.values()))
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)
