"""Scene accuracy against the level of a voice, and how steady and how quick scene events are."""

import numpy as np
from material import RATE, Material, arguments, decoded, scaled, sixteen_bits, table
from sklearn.metrics import recall_score

import roomtone

MODELS = ("scenes", "scenes-low-latency")
VOICE_DB = (None, -10, 0, 10)


def accuracy(material: Material) -> None:
    clips = list({clip.group: clip for clip in material.clips if clip.scene}.values())
    levels, truth = material.rng.uniform(-46, -32, len(clips)), [clip.scene for clip in clips]
    places = [scaled(decoded(clip)[: 5 * RATE], level) for clip, level in zip(clips, levels, strict=True)]
    voices = [scaled(material.speech(0.3)[0][: len(place)], level) for place, level in zip(places, levels, strict=True)]
    labels, rows = sorted(set(truth)), []
    for model in MODELS:
        classifier = roomtone.SceneClassifier(model=model)
        for voice_db in VOICE_DB:
            gain = 0 if voice_db is None else 10 ** (voice_db / 20)
            answers = [classifier.classify(sixteen_bits(p + gain * v)) for p, v in zip(places, voices, strict=True)]
            recalls = recall_score(truth, [max(a, key=a.get) for a in answers], labels=labels, average=None)
            condition = "none" if voice_db is None else f"{voice_db:+d} dB"
            rows.append([model, condition, *(f"{value:.2f}" for value in (recalls.mean(), *recalls))])
    table(["Model", "Voice", "Balanced", *(f"{label} ({truth.count(label)})" for label in labels)], rows)


def scene_events(audio: np.ndarray) -> list[tuple[int, str]]:
    """The second in which each was reported, and its label."""
    listener, seconds = roomtone.Listener(), range(len(audio) // RATE)
    events = [(second + 1, event) for second in seconds for event in listener.process(audio[second * RATE :][:RATE])]
    return [(second, event.label) for second, event in events if event.event == "scene"]


def tracking(material: Material) -> None:
    clips = [clip for clip in material.of_kind("place") if clip.scene and len(decoded(clip)) >= 20 * RATE]
    places, rows = [scaled(decoded(clip), -36) for clip in clips], []
    for name, gain in (("none", 0), ("0 dB", 1)):
        talk = np.concatenate([material.speech(3)[0] for _ in range(12)]) * gain * 10 ** (-36 / 20)
        alone = [scene_events(place[: len(talk)] + talk[: len(place)]) for place in places]
        minutes = sum(min(len(place), len(talk)) for place in places) / RATE / 60
        right = [i for i, events in enumerate(alone) if {label for _, label in events} == {clips[i].scene}]
        delays = []
        for first, second in material.rng.choice(right, (40, 2)):
            if clips[first].scene != clips[second].scene:
                audio = np.concatenate([places[first][: 20 * RATE], places[second][: 20 * RATE]]) + talk[: 40 * RATE]
                delays.append(next((at - 20 for at, label in scene_events(audio) if label == clips[second].scene), 99))
        changes = sum(len(events) - 1 for events in alone) / minutes
        followed = f"{np.mean(np.array(delays) <= 10):.0%} of {len(delays)}"
        rows.append([name, f"{changes:.2f} in {minutes:.0f} min", f"{np.median(delays):.0f} s", followed])
    table(["Voice", "Changes a minute in one place", "Median time to follow a move", "Followed within 10 s"], rows)


if __name__ == "__main__":
    args = arguments(__doc__).parse_args()
    accuracy(Material(args.corpus, args.split))
    tracking(Material(args.corpus, args.split))
