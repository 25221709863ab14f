"""Suppression beside RNNoise: the ambience that is left, the voice that is kept, and other sounds that are lost."""

from functools import partial

import numpy as np
from material import RATE, Material, arguments, decoded, rms, scaled, suppressed, table
from peers import Silero, probabilities, rnnoise_voice
from pystoi import stoi

VOICES = {
    "standard": partial(suppressed, model="standard", keep="voice"),
    "low-latency": partial(suppressed, model="low-latency", keep="voice"),
    "RNNoise": rnnoise_voice,
    "Unprocessed": None,
}
OTHER_SOUNDS = {
    "Birds": ("chirping_birds", "crow", "rooster", "hen"),
    "Frogs and insects": ("frog", "crickets", "insects"),
    "Dogs": ("dog", "dog_bark"),
    "Cats and farm animals": ("cat", "cow", "pig", "sheep"),
    "Crying babies": ("crying_baby",),
    "Laughter": ("laughing",),
}


def sdr(wanted: np.ndarray, got: np.ndarray) -> float:
    """Capped at 40 dB."""
    return -10 * np.log10((rms(wanted - got) / rms(wanted)) ** 2 + 1e-4)


def si_sdr(wanted: np.ndarray, got: np.ndarray) -> float:
    return sdr(wanted * (got @ wanted) / (wanted @ wanted), got)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--trials", type=int, default=30)
    args = parser.parse_args()
    material = Material(args.corpus, args.split)
    levels = material.rng.uniform(-48, -32, args.trials)
    places = [scaled(material.background(("place",) * 4 + ("noise", "music")), level) for level in levels]
    # Every other voice is dry: RNNoise also removes echo, which would count against it as the voice that is kept.
    voices = [scaled(material.speech(0.3, room_share=index % 2)[0], level) for index, level in enumerate(levels)]
    columns = []
    for extract in VOICES.values():

        def split(audio, extract=extract):
            voice = extract(audio) if extract else audio
            return voice, audio - voice if extract else audio

        column = {"Ambience SDR, no voice": f"{np.mean([sdr(place, split(place)[1]) for place in places]):.1f}"}
        for voice_db in (-10, 0, 10):
            spoken = [voice * 10 ** (voice_db / 20) for voice in voices]
            kept, left = zip(*(split(voice + place) for voice, place in zip(spoken, places, strict=True)), strict=True)
            dry, at = (spoken[::2], kept[::2]), f"voice at {voice_db:+d} dB"
            column[f"Ambience SDR, {at}"] = f"{np.mean(list(map(sdr, places, left))):.1f}"
            column[f"Kept voice SI-SDR, {at}"] = f"{np.mean(list(map(si_sdr, *dry))):.1f}"
            column[f"Kept voice STOI, {at}"] = np.mean(list(map(partial(stoi, fs_sig=RATE), *dry)))
        column[f"Silero still hears a {at}"] = np.mean([probabilities(Silero(), audio) >= 0.5 for audio in left])
        for name, labels in OTHER_SOUNDS.items():
            clips = [scaled(decoded(clip), -30) for clip in material.of_kind("noise") if clip.label in labels]
            losses = [20 * np.log10(rms(audio) / rms(split(audio)[1])) for audio in clips]
            column[f"{name} ({len(clips)} clips): dB lost, mean / worst"] = f"{np.mean(losses):.1f} / {max(losses):.1f}"
        columns.append(column)
    rows = sorted(columns[0], key=lambda row: ("lost" in row, row.partition(",")[0]))
    table(["", *VOICES], [[row, *(column[row] for column in columns)] for row in rows])


if __name__ == "__main__":
    main()
