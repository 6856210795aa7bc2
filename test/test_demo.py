"""The demo's figures and its animation."""

import io

import numpy as np
import pytest
from PIL import Image

from ctx_priming_ros.demo import animation, figures
from ctx_priming_ros.demo.figures import Found, Result
from ctx_priming_ros.demo.street import Street


@pytest.fixture(scope="module")
def street():
    return Street((320, 180))


@pytest.mark.parametrize(
    ("texts", "count"),
    [(["books", "BOOKS"], 1), (["PHARMACY"], 1), (["PHARMACY"] * 3, 2), (["CafeLuna", "Cafe", "B00KS"], 1)],
)
def test_each_sign_needs_a_right_reading_of_its_own(street, texts, count):
    assert figures.signs_read(street, map(Found, texts)) == count


def test_an_error_is_measured_to_the_nearest_sign_with_that_text(street):
    last = [sign for sign in street.signs if sign.text == "PHARMACY"][-1]
    found = [
        Found("PHARMACY", last.position + np.array([0, 3, 4])),
        Found("BOOKS"),
        Found("?", last.position),
    ]
    assert figures.position_errors(street, found) == pytest.approx([5])


def test_the_strongest_baseline_reads_most_and_then_costs_least(street):
    both, one = [Found("BOOKS"), Found("HOTEL")], [Found("BOOKS")] * 5
    results = [Result("slow", both, 9), Result("best", both, 3), Result("quick", one, 1)]
    assert figures.strongest(street, results).method == "best"


def test_a_baseline_reads_its_shrunk_boxes_from_the_whole_frame(street):
    def detector(image):
        return [[0, 0, image.shape[1] / 2, 10]], [0.9]

    def reader(crop):
        return f"{crop.shape[1]}x{crop.shape[0]}", 1.0

    whole, results = figures.baselines(street, detector, reader)
    texts = {result.method: [each.text for each in result.found] for result in results}
    assert texts["One frame in 20, whole"] == ["160x10"] * 10
    assert texts["One frame in 40, shrunk to 1/4"] == ["160x40"] * 5
    assert whole.seconds == pytest.approx(20 * results[0].seconds)


def test_a_sign_lands_on_the_plan_only_once_it_has_a_position(street):
    pose, sign = street.pose(0), street.signs[0]
    pictures = [
        animation.picture(street.render(pose), np.zeros((9, 16), np.float32), [pose], [found])
        for found in (Found(sign.text), Found(sign.text, sign.position))
    ]
    dots = [np.argwhere((each[:, animation.VIEW[0] :] == animation.SIGN).all(2)) for each in pictures]
    assert not len(dots[0])
    metres = (dots[1].mean(0)[::-1] - np.divide(animation.PLAN, 2)) / animation.SCALE
    assert metres * (1, -1) == pytest.approx(sign.position[:2], abs=0.2)
    assert Image.open(io.BytesIO(animation.webp(pictures, 0.1))).n_frames == 2
