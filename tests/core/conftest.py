from functools import cache

import pytest

from roomtone.audio_files import read_audio
from roomtone.recordings import DEMO_CLIP


@pytest.fixture(scope="session")
def clip():
    """The bundled clip at a sample rate."""
    return cache(lambda rate=16_000: read_audio(DEMO_CLIP, sample_rate=rate, mono=True)[0].ravel())
