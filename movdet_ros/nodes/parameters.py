"""Declares a group of settings as ROS parameters, and validates changes before they apply."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from movdet_ros.core.errors import MovdetError, SettingsError
from movdet_ros.core.settings import Settings, Spec
from movdet_ros.parameters.node_settings import is_ros_parameter, setting_of, with_overrides
from movdet_ros.sources.video import public_name

S = TypeVar("S", bound=Settings)


class Parameters(Generic[S]):
    """`apply` gets the new settings. It may refuse them by raising, and the old ones stay."""

    def __init__(self, node: Node, defaults: S, apply: Callable[[S], None]) -> None:
        self._apply = apply
        # rclpy has no public view of overrides that were not declared, such as misspelt ones.
        given = {name: override.value for name, override in node._parameter_overrides.items()}
        self.settings = with_overrides(defaults, given)
        for name, spec, value in self.settings.entries():
            plain = list(value) if isinstance(value, tuple) else value
            # Parameters are published, and a URL may hold a password.
            plain = public_name(value) if name == "source" else plain
            node.declare_parameter(name, plain, _descriptor(spec), ignore_override=True)
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {p.name: p.value for p in parameters if not is_ros_parameter(p.name)}
        try:
            for name in values:
                # ROS would keep the part as a parameter of its own, and the whole would be stale.
                if (whole := setting_of(name)) != name:
                    raise SettingsError(f"a running node takes {whole} as a whole, not {name}")
            settings = self.settings.changed(values)
            if settings != self.settings:
                self._apply(settings)
        except MovdetError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        return SetParametersResult(successful=True)


def _descriptor(spec: Spec) -> ParameterDescriptor:
    # Dynamic typing lets `1` stand for a float; the settings check the type themselves.
    descriptor = ParameterDescriptor(
        description=spec.doc, additional_constraints=spec.allowed, dynamic_typing=True
    )
    if spec.low is not None and spec.high is not None:
        if isinstance(spec.default, float):
            limits = FloatingPointRange(from_value=float(spec.low), to_value=float(spec.high))
            descriptor.floating_point_range = [limits]
        elif isinstance(spec.default, int):
            descriptor.integer_range = [
                IntegerRange(from_value=int(spec.low), to_value=int(spec.high), step=1)
            ]
    return descriptor
