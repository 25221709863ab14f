"""What a `Listener` reports. `time` is in seconds of audio and says when it happened, not when it was decided."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

SILENCE = "silence"
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Event:
    event: ClassVar[str]
    time: float

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON, with numbers rounded to three places."""
        values = {name: round(value, 3) if isinstance(value, float) else value for name, value in asdict(self).items()}
        return {"event": self.event, **values}


@dataclass(frozen=True)
class VoiceStart(Event):
    event: ClassVar[str] = "voice_start"


@dataclass(frozen=True)
class VoiceEnd(Event):
    event: ClassVar[str] = "voice_end"
    start: float


@dataclass(frozen=True)
class SceneChange(Event):
    """`label` is one of the model's, `silence` for digital silence, or `unknown` when the model is unsure."""

    event: ClassVar[str] = "scene"
    label: str
    confidence: float
