"""The settings as a node's parameters: described, range-checked, and partly live."""

from collections.abc import Callable
from dataclasses import Field, fields, replace
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)

from gaze_perception.errors import GazeError
from gaze_perception.settings import Settings

_LIVE = {entry.name for entry in fields(Settings) if entry.metadata.get("live")}


def _descriptor(entry: "Field[Any]", *, with_range: bool) -> Any:
    # Settings checks the types, with clearer errors, and takes 90 for 90.0.
    descriptor = ParameterDescriptor(description=entry.metadata["description"], dynamic_typing=True)
    notes = [] if entry.name in _LIVE else ["Changes only while the node is unconfigured."]
    if choices := entry.metadata.get("choices"):
        notes.insert(0, f"One of {', '.join(choices)}.")
    descriptor.additional_constraints = " ".join(notes)
    if with_range and (limits := entry.metadata.get("range")):
        low, high = map(type(entry.default), limits)
        if isinstance(low, int):
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor


class Parameters:
    """`settings` always holds the parameters' values."""

    def __init__(self, node: Any, is_configured: Callable[[], bool]) -> None:
        self._is_configured = is_configured
        values = {
            x.name: node.declare_parameter(
                x.name, x.default, _descriptor(x, with_range=False)
            ).value
            for x in fields(Settings)
        }
        self.settings = Settings(**values)  # before the ranges, whose own errors name no fix
        for entry in fields(Settings):
            node.set_descriptor(entry.name, _descriptor(entry, with_range=True))
        node.add_on_set_parameters_callback(self._change)

    def _change(self, parameters: list[Any]) -> Any:
        changes = {x.name: x.value for x in parameters if x.name in vars(self.settings)}
        try:
            settings = replace(self.settings, **changes)
        except GazeError as error:
            return SetParametersResult(successful=False, reason=str(error))
        for name in changes.keys() - _LIVE:
            if getattr(settings, name) != getattr(self.settings, name) and self._is_configured():
                reason = f"{name} changes only while unconfigured. Deactivate and clean up first."
                return SetParametersResult(successful=False, reason=reason)
        self.settings = settings
        return SetParametersResult(successful=True)
