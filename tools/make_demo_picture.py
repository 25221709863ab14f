"""Remakes docs/demo.png: the bundled clip's `--plot`, with fewer colours to keep the file small."""

from pathlib import Path

from PIL import Image

from roomtone.recordings import DEMO_CLIP, analyze

TARGET = Path(__file__).parents[1] / "docs/demo.png"

if __name__ == "__main__":
    analyze(DEMO_CLIP, plot=TARGET, overwrite=True)
    with Image.open(TARGET) as picture:
        small = picture.convert("RGB").quantize(96, Image.Quantize.MAXCOVERAGE, kmeans=2)
    small.save(TARGET, optimize=True)
