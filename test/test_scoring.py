"""How the photo benchmark counts a detector's boxes."""

import runpy
from pathlib import Path

import numpy as np

judge = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/judging.py"))["judge"]  # not installed
SIGNS = np.array([[400, 300, 600, 340], [450, 310, 700, 350]])


def verdicts(*boxes):
    return sorted(judge(SIGNS, np.array(boxes), np.linspace(0.9, 0.5, len(boxes))), reverse=True)


def test_one_box_finds_one_sign():
    assert verdicts([460, 312, 590, 338]) == [(0.9, True)]


def test_a_box_the_size_of_the_frame_is_a_false_alarm():
    assert verdicts([0, 0, 1000, 640]) == [(0.9, False)]


def test_further_words_of_a_found_sign_count_neither_way():
    assert verdicts([402, 302, 440, 320], [402, 322, 440, 338], [0, 0, 50, 20]) == [(0.9, True), (0.5, False)]
