"""How many words Whisper recovers from suppressed speech. Needs torch and transformers."""

import re
from collections import Counter

import numpy as np
from material import RATE, Material, arguments, decoded, scaled, suppressed, table
from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

WHISPER = "openai/whisper-base"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="+", default=["standard", "low-latency"])
    parser.add_argument("--levels", nargs="+", type=int, default=[0, 10, 20, 40], help="dB of speech over ambience")
    parser.add_argument("--trials", type=int, default=12, help="each is 28 s of sentences in one place")
    args = parser.parse_args()
    logging.set_verbosity_error()
    processor, whisper = (
        WhisperProcessor.from_pretrained(WHISPER),
        WhisperForConditionalGeneration.from_pretrained(WHISPER),
    )

    def words(clips: list[np.ndarray]) -> list[Counter]:
        loud = [audio / (np.abs(audio).max() + 1e-12) for audio in clips]
        features = processor(loud, sampling_rate=RATE, return_tensors="pt").input_features
        tokens = whisper.generate(features, language="en", max_new_tokens=100)
        texts = processor.batch_decode(tokens, skip_special_tokens=True)
        return [Counter(re.findall(r"[a-z']+", text.lower())) for text in texts]

    material = Material(args.corpus, args.split)
    english = [clip for clip in material.of_kind("speech") if clip.label == "en"]
    voices, places = [], []
    for index in range(args.trials):
        voice = np.concatenate([scaled(decoded(material.draw(english)), 0) for _ in range(16)])[: 28 * RATE]
        voices.append(scaled(material.in_room(voice) if index % 2 else voice, -26))
        places.append(material.background(("place",), len(voice)))
    spoken = words(voices)

    def recovered(clips: list[np.ndarray]) -> float:
        found = sum((said & heard).total() for said, heard in zip(spoken, words(clips), strict=True))
        return 100 * found / sum(said.total() for said in spoken)

    chance = recovered(places)
    print(
        f"{sum(said.total() for said in spoken)} words; the ambience alone gives {chance:.1f}%, which is subtracted\n"
    )
    mixtures = [[v + scaled(p, -26 - level) for v, p in zip(voices, places, strict=True)] for level in args.levels]
    rows = [
        [model, *(f"{recovered([suppressed(audio, model) for audio in clips]) - chance:.1f}%" for clips in mixtures)]
        for model in args.models
    ]
    table(["Speech over ambience", *(f"{level} dB" for level in args.levels)], rows)


if __name__ == "__main__":
    main()
