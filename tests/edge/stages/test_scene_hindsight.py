from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomtone.stages.scene_hindsight import SceneHindsight
from roomtone.stages.scenes import Patch

A, B, UNSURE = [0.85, 0.05, 0.05, 0.05], [0.05, 0.85, 0.05, 0.05], [0.26, 0.25, 0.25, 0.24]


def probabilities(patches):
    heard = [patch for patch in patches if not patch.silent] or patches
    odds = np.exp(np.mean([patch.logits for patch in heard], axis=0))
    return dict(zip("abcd", (odds / odds.sum()).tolist(), strict=True))


def changes(seconds):
    """`None` is a second of digital silence."""
    hindsight = SceneHindsight(probabilities, 1.0)
    for end, chances in enumerate(seconds, 1):
        hindsight.step(Patch(np.log(chances or UNSURE), np.empty(0), chances is None), end)
    return hindsight.close()


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        ([], []),
        ([A], [("a", 0)]),
        ([None], [("silence", 0)]),
        ([A] * 30 + [B] * 10 + [A] * 30, [("a", 0), ("b", 30), ("a", 40)]),
        ([A] * 30 + [B] * 2 + [A] * 30, [("a", 0)]),
        ([UNSURE] * 10 + [A] * 30, [("a", 0)]),
        ([UNSURE] * 30, [("unknown", 0)]),
        ([B] * 20 + [UNSURE] * 600 + [B] * 20, [("b", 0), ("unknown", 20), ("b", 620)]),
        ([A] * 20 + [UNSURE] * 600, [("a", 0), ("unknown", 20)]),
        ([A] * 9 + [None] + [A] * 9, [("a", 0)]),
        ([None] * 2 + [A] * 9 + [None] * 3 + [B] * 9, [("silence", 0), ("a", 2), ("silence", 11), ("b", 14)]),
    ],
)
def test_scenes_begin_where_their_sound_does(seconds, expected):
    found = changes(seconds)
    assert [change.label for change in found] == [label for label, _ in expected]
    assert [change.time for change in found] == pytest.approx([time for _, time in expected], abs=1)


def test_the_confidence_is_that_of_the_whole_scene():
    (change,) = changes([UNSURE] * 3 + [A] * 30)
    assert 0.75 < change.confidence < 0.85


@given(st.lists(st.tuples(st.sampled_from([A, B, UNSURE, None]), st.integers(1, 15)), min_size=1, max_size=8))
def test_changes_cover_the_recording_in_order(runs):
    seconds = [chances for chances, length in runs for _ in range(length)]
    found = changes(seconds)
    assert found[0].time == 0 and found[-1].time < len(seconds)
    assert all(a.time < b.time and a.label != b.label for a, b in pairwise(found))
