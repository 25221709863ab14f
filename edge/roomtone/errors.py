"""Every error that roomtone raises on purpose. Messages are one line and say what to do."""


class RoomtoneError(Exception):
    """The root of roomtone's errors."""


class AudioError(RoomtoneError):
    """Samples or an audio file cannot be used."""


class ModelError(RoomtoneError):
    """A model is missing, damaged, too new, or made for another task."""


class ConfigError(RoomtoneError):
    """An option, config file, recipe or manifest holds a wrong value."""
