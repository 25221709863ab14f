"""The fast lane, for the usual live call: exactly one step of mono audio.

At that size, making arrays and views costs more than the arithmetic. A lane makes them once, then does what the
general path does, bit for bit and on the same state, so a stream can pass from one to the other at any chunk.
"""

import numpy as np

from . import fourier
from .inference import StreamingNetwork, top_bits
from .masking import Masker, Renderer
from .samples import Floats
from .spectrum import Analyzer


class Lane:
    """Samples to the network's activated output. Use it only when `takes` says so."""

    def __init__(self, analyzer: Analyzer, network: StreamingNetwork) -> None:
        self._analyzer, self._network, self._graph = analyzer, network, network.graph
        framing, (count, bands) = analyzer.framing, network.graph.features.shape
        kept, size = framing.window - framing.hop, count * framing.hop
        self._shape = (size,) if network.tabled and bands <= framing.bins else None
        stream = np.zeros(kept + size, np.float32)
        self._past, self._fresh, self._newest = stream[:kept], stream[kept:], stream[size:]
        self._window = framing.analysis_window()
        self._windowed = np.empty((count, framing.window), np.float32)
        self._frames = [(stream[row * framing.hop :][: framing.window], out) for row, out in enumerate(self._windowed)]
        self._spectra = np.empty((count, framing.bins), np.complex64)
        self._power = np.empty(self._spectra.shape, np.float32)
        self._levels = top_bits(self._power)[:, :bands]
        self._codes = network.graph.output.view(np.uint8)

    def takes(self, samples: Floats) -> bool:
        if samples.shape != self._shape:
            return False
        pending = self._analyzer.pending
        if pending is self._newest:
            return True
        if pending is None or pending.shape != self._newest.shape or self._network.pending is not None:
            return False
        self._newest[...] = pending
        self._analyzer.pending = self._newest
        return True

    def process(self, samples: Floats) -> Floats:
        self._step(samples)
        return self._network.output_table.take(self._codes)

    def _step(self, samples: Floats) -> None:
        power = self._power
        self._past[...] = self._newest
        self._fresh[...] = samples
        for frame, windowed in self._frames:
            np.multiply(frame, self._window, windowed)
        fourier.forward_kernel(self._windowed, fourier.UNSCALED, self._spectra)
        np.absolute(self._spectra, power)
        np.square(power, power)
        self._network.input_table.take(self._levels, None, self._graph.features, "clip")
        self._graph.step()


class SuppressingLane(Lane):
    """Samples to samples, at the model's own rate."""

    def __init__(self, analyzer: Analyzer, masker: Masker, renderer: Renderer) -> None:
        super().__init__(analyzer, masker.network)
        framing, card = analyzer.framing, masker.card
        plain = card.output == "mask_logits" and not card.look_ahead and framing.fall == framing.hop
        if not (self._shape and plain and framing.bins == masker.network.width):
            self._shape = None
            return
        self._synthesizer = renderer.synthesizer
        self._gains = renderer.kept(masker.network.output_table).astype(np.complex64)
        self._spectrum, self._frame = self._spectra[0], self._windowed[0]
        self._sounding = self._frame[-2 * framing.hop :]
        self._shaped = np.empty_like(self._sounding)
        self._head, self._tail = np.split(self._shaped, 2)
        self._overlap = np.empty_like(self._tail)

    def process(self, samples: Floats) -> Floats:
        """Only once the renderer's lead-in has passed."""
        self._step(samples)
        spectrum, synthesizer = self._spectrum, self._synthesizer
        np.multiply(spectrum, self._gains.take(self._codes), spectrum)
        fourier.inverse_kernel(spectrum, fourier.UNSCALED, self._frame)
        self._overlap[...] = synthesizer.tail
        np.multiply(self._sounding, synthesizer.window, self._shaped)
        synthesizer.tail = self._tail
        return self._head + self._overlap
