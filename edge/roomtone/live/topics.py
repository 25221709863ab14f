"""One listener's MQTT topics, and their description for Home Assistant."""

import hashlib
import json
import re
from urllib.parse import quote

from .config import MqttConfig
from .part import Message

_ENTITIES: dict[str, tuple[str, dict[str, str]]] = {
    "voice": ("binary_sensor", {"device_class": "sound"}),
    "scene": ("sensor", {"icon": "mdi:map-marker-radius", "value_template": "{{ value_json.label }}"}),
    "health": ("sensor", {"entity_category": "diagnostic", "value_template": "{{ value_json.status }}"}),
}


class Topics:
    """The id is percent-encoded, so that `/`, `+` and `#` in it stay text and no two ids share a topic."""

    def __init__(self, config: MqttConfig, device: str) -> None:
        self._config, self._device = config, device
        self._root = f"{config.prefix.rstrip('/')}/{quote(device, safe='')}"
        self.events, self.availability = f"{self._root}/events", f"{self._root}/availability"
        plain = re.sub(r"[^A-Za-z0-9_-]", "_", device)  # all that Home Assistant allows in a discovery topic
        mark = "" if plain == device else "_" + hashlib.sha256(device.encode()).hexdigest()[:8]
        self.client_id = f"roomtone_{plain}{mark}"

    def state(self, message: Message) -> tuple[str, str]:
        """The retained topic and payload that an event changes."""
        if message["event"] in ("voice_start", "voice_end"):
            return f"{self._root}/voice", "ON" if message["event"] == "voice_start" else "OFF"
        return f"{self._root}/{message['event']}", json.dumps(message)

    def discovery(self) -> dict[str, str]:
        """Retained topics and payloads that make the listener one device with three entities."""
        device = {"identifiers": [self.client_id], "name": self._device, "model": "roomtone"}
        topics = {}
        for name, (component, extras) in _ENTITIES.items() if self._config.discovery else ():
            entity = {
                "name": name.title(),
                "unique_id": f"{self.client_id}_{name}",
                "state_topic": f"{self._root}/{name}",
                "availability_topic": self.availability,
                "device": device,
                **extras,
            }
            if name != "voice":
                entity["json_attributes_topic"] = entity["state_topic"]
            prefix = self._config.discovery_prefix.rstrip("/")
            topics[f"{prefix}/{component}/{self.client_id}/{name}/config"] = json.dumps(entity)
        return topics
