"""Tell whether someone is speaking, remove the voice, and name the place."""

from .detector import VoiceDetector
from .errors import AudioError, ConfigError, ModelError, RoomtoneError
from .events import Event, SceneChange, VoiceEnd, VoiceStart
from .listener import Listener
from .model_file import Model, load_model
from .scenes import SceneClassifier
from .segments import SegmentRules
from .suppressor import VoiceSuppressor

__all__ = [
    "AudioError",
    "ConfigError",
    "Event",
    "Listener",
    "Model",
    "ModelError",
    "RoomtoneError",
    "SceneChange",
    "SceneClassifier",
    "SegmentRules",
    "VoiceDetector",
    "VoiceEnd",
    "VoiceStart",
    "VoiceSuppressor",
    "load_model",
]
