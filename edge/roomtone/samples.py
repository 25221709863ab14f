"""The one validator of samples and sample rates."""

from collections.abc import Callable, Iterator
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import AudioError

Floats = NDArray[np.float32]

MIN_RATE, MAX_RATE = 8_000, 768_000
MAX_CHANNELS = 32
MAX_AMPLITUDE = 64.0  # 36 dB of headroom for float recorders; anything above is on an integer scale
BLOCK = 1 << 15  # samples worked on at once, so that a huge chunk stays in the cache

_SHORT = 1 << 12  # a chunk up to this long is never worth cutting
_FLOAT32 = np.dtype(np.float32)
_inner_product = getattr(np.vdot, "__wrapped__", np.vdot)  # finding an override costs more than the product
_SAFE_ENERGY = MAX_AMPLITUDE**2


def checked_rate(sample_rate: float) -> int:
    """The rate in Hz as an integer, if roomtone can work at it."""
    if not (isinstance(sample_rate, Real) and MIN_RATE <= sample_rate <= MAX_RATE and sample_rate % 1 == 0):
        raise AudioError(
            f"the sample rate must be a whole number from {MIN_RATE} to {MAX_RATE} Hz, not {sample_rate!r}"
        )
    return int(sample_rate)


def as_float(chunk: ArrayLike) -> Floats:
    """Float32 samples of the same shape, from float in [-1, 1] or int16, shaped `(n,)` or `(n, channels)`."""
    try:
        samples = np.asarray(chunk)
    except ValueError:
        raise AudioError("samples must be an array shaped (n,) or (n, channels)") from None
    if samples.dtype is not _FLOAT32:
        samples = _converted(samples)
    if samples.ndim != 1:
        _check_channels(samples.shape)
    if not _inner_product(samples, samples) <= _SAFE_ENERGY:  # one quick call clears nearly every chunk; NaN fails it
        _check_values(samples)
    return samples


def same_channels(known: tuple[int, ...] | None, samples: Floats) -> tuple[int, ...]:
    """A chunk's shape after its length, if that is what the stream has had so far."""
    if known not in (None, samples.shape[1:]):
        shape = ("n", *(known or ()))
        raise AudioError(f"this stream's chunks are shaped {shape}, not {samples.shape}: call reset() to start another")
    return samples.shape[1:]


def blocks(samples: Floats, size: int = BLOCK) -> Iterator[Floats]:
    """Consecutive views of at most `size` samples."""
    return (samples[start : start + size] for start in range(0, len(samples), size))


def by_blocks(work: Callable[[Floats], Floats], samples: Floats, size: Callable[[Floats], int]) -> Floats:
    """What a stream's `work` makes of the samples, which it is given `size(samples)` at a time if they are many."""
    if len(samples) <= _SHORT:
        return work(samples)
    return np.concatenate([work(block) for block in blocks(samples, size(samples))])


def _converted(samples: np.ndarray) -> Floats:
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return samples.astype(np.float32, copy=False)
    if samples.dtype.kind == "i" and samples.dtype.itemsize == 2:
        return np.multiply(samples, np.float32(1 / 32768), dtype=np.float32)
    hint = ": read PCM bytes with numpy.frombuffer(data, numpy.int16)" if samples.dtype.kind in "SV" else ""
    raise AudioError(f"samples must be float in [-1, 1] or int16, not {samples.dtype.name}{hint}")


def _check_channels(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[1] == 0:
        raise AudioError(f"samples must be shaped (n,) or (n, channels), not {shape}")
    if shape[1] > MAX_CHANNELS:
        hint = "channels go in the last axis: pass samples.T" if shape[0] <= MAX_CHANNELS else "mix some down"
        raise AudioError(f"samples shaped {shape} have {shape[1]} channels and the limit is {MAX_CHANNELS}; {hint}")


def _check_values(samples: Floats) -> None:
    peak = max(samples.max(), -samples.min())
    if not np.isfinite(peak):
        raise AudioError("the samples hold NaN or infinite values")
    if peak > MAX_AMPLITUDE:
        raise AudioError(
            f"float samples reach {peak:.0f}, so they seem to be on an integer scale: "
            "divide them by full scale (32768 for 16 bits)"
        )
