"""The lifecycle and the parameters that all nodes share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from movdet_ros.core.errors import MovdetError
from movdet_ros.nodes.parameters import Parameters
from movdet_ros.parameters.node_settings import NodeSettings

S = TypeVar("S", bound=NodeSettings)
POLL_SECONDS = 0.2


class ManagedNode(LifecycleNode, Generic[S]):
    """Subclasses fill in `prepare`, `start`, `stop` and `poll`."""

    def __init__(self, name: str, defaults: S, **options: Any) -> None:
        # Undeclared names reach our own check, which can propose the nearest one.
        super().__init__(name, allow_undeclared_parameters=True, **options)
        self.is_active = self.is_finished = False
        self._is_configured = False
        self._failure: Exception | None = None
        self._bound = Parameters(self, defaults, self._apply)
        self.every(POLL_SECONDS, lambda: self.poll() if self.is_active else None)

    @property
    def settings(self) -> S:
        return self._bound.settings

    def prepare(self, settings: S) -> None:
        """Builds and warms up what the settings need. Also called when they change."""

    def start(self) -> None:
        """Begins the work."""

    def stop(self) -> None:
        """Ends the work, and closes files."""

    def poll(self) -> None:
        """Runs a few times a second while the node is active."""

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """On the steady clock: a timer on simulated time stops when the bag does."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def autostart(self) -> None:
        for trigger in (self.trigger_configure, self.trigger_activate) * self.settings.autostart:
            trigger()
            if self._failure:
                raise self._failure

    def halt(self) -> None:
        if self.is_active:
            self.is_active = False
            self.stop()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._is_configured = self._attempt(lambda: self.prepare(self.settings))
        return _outcome(self._is_configured)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_active = self._attempt(self.start)
        return _outcome(self.is_active)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return _outcome(self._attempt(self.halt))

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._is_configured = False
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.on_deactivate(state)

    def _LifecycleNodeMixin__change_state(self, transition_id: int) -> TransitionCallbackReturn:
        """rclpy raises, and so ends the process, on a transition that this state does not have."""
        if transition_id not in (row[0] for row in self._state_machine.available_transitions):
            state = self._state_machine.current_state[1]
            self.get_logger().warning(
                f"refused lifecycle transition {transition_id}: the node is {state}"
            )
            return TransitionCallbackReturn.FAILURE
        return super()._LifecycleNodeMixin__change_state(transition_id)  # type: ignore[misc]

    def _apply(self, settings: S) -> None:
        if self._is_configured:
            self.prepare(settings)

    def _attempt(self, step: Callable[[], None]) -> bool:
        self._failure = None
        try:
            step()
        except Exception as error:  # rclpy would swallow it without a word.
            self._failure = error
            if self.executor is not None:
                known = isinstance(error, MovdetError)
                self.get_logger().error(str(error) if known else repr(error))
        return self._failure is None


def _outcome(succeeded: bool) -> TransitionCallbackReturn:
    return TransitionCallbackReturn.SUCCESS if succeeded else TransitionCallbackReturn.FAILURE
