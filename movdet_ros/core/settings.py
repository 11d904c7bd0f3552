"""How settings are declared and validated. Each group lives beside the code that reads it."""

from __future__ import annotations

import dataclasses
import difflib
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeVar

from movdet_ros.core.errors import SettingsError

S = TypeVar("S", bound="Settings")


@dataclass(frozen=True)
class Spec:
    """What a setting means and which values it takes. The default's type is the setting's.

    A setting with `read` is text that holds named parts. `read` makes that text from one or more
    values of any form, and a part may be given alone, as `setting.part`.
    """

    default: Any
    doc: str
    low: float | None = None
    high: float | None = None
    unit: str = ""
    choices: tuple[str, ...] = ()
    pattern: str = ""
    read: Callable[..., str] | None = None

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.low is not None:
            return f"{self.low:g} to {self.high:g} {self.unit}".rstrip()
        return self.unit

    def accept(self, name: str, value: Any) -> Any:
        """The value in the setting's own type, or an error that names the setting."""
        if self.read:
            return self.read(value)
        if isinstance(self.default, bool):
            if not isinstance(value, bool):
                raise SettingsError(f"{name} must be true or false, not {value!r}")
            return value
        if isinstance(self.default, str):
            return self._accept_text(name, value)
        if isinstance(self.default, tuple):
            if isinstance(value, (str, bytes, Mapping)) or not hasattr(value, "__iter__"):
                raise SettingsError(f"{name} must be a list of numbers, not {value!r}")
            return tuple(self._accept_number(name, item) for item in value)
        number = self._accept_number(name, value)
        if isinstance(self.default, Integral):
            if not number.is_integer():
                raise SettingsError(f"{name} must be a whole number, not {value!r}")
            return int(number)
        return number

    def _accept_text(self, name: str, value: Any) -> str:
        if not isinstance(value, str):
            raise SettingsError(f"{name} must be text, not {value!r}")
        if not (self.choices or self.pattern):
            return value
        word = value.strip().lower()
        if not (word in self.choices or (self.pattern and re.fullmatch(self.pattern, word))):
            raise SettingsError(f"{name} must be {self.allowed}, not {value!r}")
        return word

    def _accept_number(self, name: str, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise SettingsError(f"{name} must be a number ({self.allowed}), not {value!r}")
        number = float(value)
        if self.low is not None and self.high is not None and not self.low <= number <= self.high:
            raise SettingsError(f"{name} must be {self.allowed}, not {value!r}")
        return number


def setting(
    default: Any,
    doc: str,
    low: float | None = None,
    high: float | None = None,
    unit: str = "",
    *,
    choices: tuple[str, ...] = (),
    pattern: str = "",
    read: Callable[..., str] | None = None,
) -> Any:
    """A dataclass field with its meaning. For a `pattern`, `unit` says it in words."""
    spec = Spec(default, doc, low, high, unit, choices, pattern, read)
    return dataclasses.field(default=default, metadata={"spec": spec})


@dataclass(frozen=True)
class Settings:
    """A group of settings, valid from the moment it exists. Groups nest, with dotted names."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if spec := field.metadata.get("spec"):
                value = spec.accept(field.name, getattr(self, field.name))
                object.__setattr__(self, field.name, value)
        self.check()

    def check(self) -> None:
        """Rules that span several settings of the group."""

    def entries(self, prefix: str = "") -> Iterator[tuple[str, Spec, Any]]:
        """Dotted name, spec and value of every setting, nested ones included."""
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Settings):
                yield from value.entries(f"{prefix}{field.name}.")
            else:
                yield prefix + field.name, field.metadata["spec"], value

    def changed(self: S, values: Mapping[str, Any]) -> S:
        """A copy with the given dotted names set."""
        specs = {name: spec for name, spec, _ in self.entries()}
        accepted = {}
        # Whole settings first, so that their parts add to them.
        for name, value in sorted(values.items(), key=lambda item: item[0] not in specs):
            whole, _, part = name.partition(".")
            if name in specs:
                accepted[name] = specs[name].accept(name, value)
            elif whole in specs and (read := specs[whole].read):
                accepted[whole] = read(accepted.get(whole, getattr(self, whole)), {part: value})
            else:
                raise SettingsError(f"unknown parameter {name!r}{nearest_hint(name, list(specs))}")
        return self._replaced(accepted, "")

    def _replaced(self: S, values: Mapping[str, Any], prefix: str) -> S:
        changes = {}
        for field in dataclasses.fields(self):
            name, value = prefix + field.name, getattr(self, field.name)
            if isinstance(value, Settings):
                changes[field.name] = value._replaced(values, f"{name}.")
            elif name in values:
                changes[field.name] = values[name]
        try:
            return dataclasses.replace(self, **changes)
        except SettingsError as error:
            raise SettingsError(f"{prefix}{error}") from None


def nearest_hint(name: str, known: list[str], cutoff: float = 0.5) -> str:
    """The tail of an error message that proposes the known name most like `name`."""
    in_a_group = [other for other in known if other.endswith(f".{name.lower()}")]
    nearest = in_a_group or difflib.get_close_matches(name.lower(), known, n=1, cutoff=cutoff)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""
