"""Errors that a user can put right. Commands and nodes show them as one line."""


class MovdetError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(MovdetError, ValueError):
    """A frame, box or file cannot be used."""


class SettingsError(MovdetError, ValueError):
    """A parameter is unknown, of the wrong type or out of range."""


class WeightsError(MovdetError):
    """Pretrained weights are neither cached nor reachable."""


class OutputError(MovdetError):
    """A result cannot be written."""
