import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from ctx_priming_ros.prior.colour import colour_cues
from ctx_priming_ros.prior.rings import CENTRE, PAPER_RINGS, Rings
from ctx_priming_ros.prior.rule import Rule
from ctx_priming_ros.prior.texture import texture_cues


def test_the_papers_rings_have_60_points_clockwise_from_the_top_inner_first():
    offsets = PAPER_RINGS.offsets
    assert len(offsets) == 60
    assert offsets[[0, 3, 6, 9, 48]].tolist() == [[-3, 0], [0, 3], [3, 0], [0, -3], [-20, 0]]
    assert CENTRE.offsets.tolist() == [[0, 0]]


@given(
    st.integers(1, 3),
    st.integers(1, 12),
    st.integers(1, 12),
    st.lists(st.integers(0, 15), min_size=1, max_size=4),
)
def test_sampling_equals_a_plain_loop_with_repeated_edges(channels, rows, columns, radii):
    rings, maps = Rings(tuple(radii)), np.random.default_rng(0).random((channels, rows, columns), np.float32)
    y, x = np.indices((rows, columns)).reshape(2, 1, -1) + rings.offsets.T[..., None]
    expected = maps[:, y.clip(0, rows - 1), x.clip(0, columns - 1)].reshape(-1, rows * columns)
    assert np.array_equal(rings.sample(maps), expected)
    cells = np.arange(rows * columns)[::-2]
    assert np.array_equal(rings.sample(maps, cells), expected[:, cells])


def test_scores_equal_scikit_learns():
    maps = np.random.default_rng(0).random((2, 20, 30), np.float32)
    features = PAPER_RINGS.sample(maps).T
    svm = LinearSVC(dual=False).fit(features, features[:, 5] > 0.5)
    rule = Rule(("a", "b"), PAPER_RINGS, np.float32(svm.coef_[0]), svm.intercept_[0], 0, 1, 1)
    assert rule.score(maps).ravel() == pytest.approx(svm.decision_function(features), abs=1e-4)


def test_the_squeeze_is_fixed_and_keeps_the_order_of_low_scores():
    rule = Rule(("a",), CENTRE, np.ones(1, np.float32), 0, -1, 2, 1)
    values = rule.squeeze(np.float32([-1e6, -3, -2, -1, 2, 1e6]))
    assert values[[0, 3, 4, 5]] == pytest.approx([0, 0.047, 0.953, 1], abs=1e-3)
    assert values[1] < values[2] < values[3]


def middle_cues(grey):
    return texture_cues(cv2.cvtColor(np.uint8(grey), cv2.COLOR_GRAY2BGR), (16, 16))[:, 7:9, 7:9].mean((1, 2))


def test_texture_tells_flat_edge_stripes_and_noise_apart():
    x = np.tile(np.arange(64), (64, 1))
    assert middle_cues(x * 0 + 90) == pytest.approx(0, abs=1e-6)
    edge, stripes = middle_cues(60 + 120 * (x >= 32)), middle_cues(120 + 60 * np.sin(x * 1.3))
    noise = middle_cues(np.random.default_rng(0).integers(60, 180, (64, 64)))
    assert min(edge[:2] / edge[2]) > 0.95  # one direction, one sign
    assert stripes[0] / stripes[2] > 0.95 > 0.3 > stripes[1] / stripes[2]  # one direction, both signs
    assert noise[0] / noise[2] < 0.6


def test_colour_cues_tell_hues_apart_whatever_the_light():
    grey, red, dim_red, green = colour_cues(np.uint8([[[90] * 3, [0, 0, 250], [0, 0, 120], [0, 250, 0]]]))[
        :, 0
    ].T
    assert not grey.any()
    assert dim_red == pytest.approx(red, abs=0.15)
    assert red.argmax() != green.argmax()
