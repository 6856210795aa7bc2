import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from ctx_priming_ros import Primer, PrimingError
from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.io.rules_file import SHIPPED, shipped_names
from ctx_priming_ros.learning.calibration import kept


@pytest.mark.parametrize("rules", ["logo", "logo_texture", "logo_geometry"])
@pytest.mark.parametrize("shape", [(1, 2, 3), (720, 1280, 3), (1280, 720, 3), (40, 2000, 4), (333, 501)])
def test_any_shape_gives_a_prior(rules, shape):
    prior = Primer.load(rules).prime(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    assert prior.map.dtype == np.float32
    assert 0 <= prior.map.min() <= prior.map.max() <= 1
    assert {"pedestrian", "window"} <= prior.likelihoods.keys()
    assert prior.likelihoods["window"].shape == prior.map.shape
    assert prior.regions().shape[1] == 4


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: image,
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        lambda image: image // 5,
        lambda image: cv2.GaussianBlur(image, (0, 0), 2.5),
        lambda image: image[::-1].copy()[::-1],
    ],
    ids=["clean", "grey", "dim", "blurred", "strided"],
)
def test_the_default_rules_find_drawn_signs(primer, scene, spoil):
    regions = primer.prime(spoil(scene[0])).regions()
    assert kept(scene[1], regions).all()
    assert areas(regions).sum() < 0.2 * 1280 * 720


@pytest.mark.parametrize("rules", shipped_names())
@pytest.mark.parametrize("colour", [(3, 3, 3), (90, 100, 110), (240, 200, 150), (255, 255, 255)])
def test_a_scene_with_nothing_in_it_has_no_regions(rules, colour):
    shading = np.linspace(0.9, 1, 480)[:, None, None]
    image = np.random.default_rng(5).normal(colour * shading, 2, (480, 640, 3)).clip(0, 255).astype(np.uint8)
    assert len(Primer.load(rules).prime(image).regions()) == 0


def test_onnxruntime_gives_the_same_prior(scene):
    pytest.importorskip("onnxruntime")
    assert Primer.load(backend="onnxruntime").prime(scene[0]).map == pytest.approx(
        Primer.load(backend="opencv").prime(scene[0]).map, abs=0.01
    )


def test_a_primer_and_its_prior_can_be_sent_to_another_process(primer, scene):
    prior = primer.prime(scene[0])
    assert np.array_equal(pickle.loads(pickle.dumps(primer)).prime(scene[0]).map, prior.map)
    assert np.array_equal(pickle.loads(pickle.dumps(prior)).regions(), prior.regions())


def test_a_bare_copy_of_the_first_logo_rules_gives_the_prior_that_it_gave(tmp_path):
    """The file is never remade, and the values are those of the release that wrote it."""
    primer = Primer.load(shutil.copy(Path(__file__).with_name("format_1_logo.yaml"), tmp_path))
    y, x = np.indices((288, 512))
    prior = primer.prime(
        np.uint8(np.dstack([x // 3 % 2 * (y // 9 % 4 == 1) * (x // 128 % 2) * 200, y // 2, x // 3]))
    )
    expected = np.array([[0.035, 0.535, 0.027, 0.414], [0.039, 0.341, 0.024, 0.227]])
    assert prior.map[[5, 14], 8::16] == pytest.approx(expected, abs=0.005)
    assert prior.regions()[0].tolist() == [123, 0, 261, 27]
    assert (prior.sizes, set(prior.zooms(prior.regions()))) == (None, {1})


def test_a_later_frame_leaves_an_earlier_prior_alone(primer, scene):
    prior = primer.prime(scene[0])
    before = prior.map.copy(), prior.likelihoods["window"].copy()
    primer.prime(scene[0][:, ::-1])
    assert np.array_equal(before, (prior.map, prior.likelihoods["window"]))


def test_the_callers_own_likelihood_replaces_the_computed_one(primer, scene):
    prior = primer.prime(scene[0], {"window": np.full((3, 3), 65535, np.uint16)})
    assert prior.likelihoods["window"].min() == 1
    assert not np.array_equal(prior.map, primer.prime(scene[0]).map)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda p: p.prime(None), "imread"),
        (lambda p: p.prime(np.zeros((9, 9, 3))), "uint8"),
        (lambda p: p.prime(np.zeros((0, 9, 3), np.uint8)), "empty"),
        (lambda p: p.prime(np.zeros((9, 9), np.uint8), {"widow": np.zeros((2, 2))}), "not widow"),
        (lambda p: p.prime(np.zeros((9, 9), np.uint8), target="cat"), "only logo"),
        (lambda p: Primer.load("lgo"), "logo_texture"),
        (lambda p: Primer.load(backend="tpu"), "opencv"),
    ],
)
def test_misuse_is_explained(primer, call, cause):
    with pytest.raises(PrimingError, match=cause):
        call(primer)


def test_running_needs_neither_scikit_learn_nor_ros(tmp_path):
    code = (
        "import sys; sys.modules['onnxruntime'] = None; import numpy, ctx_priming_ros as c; "
        "c.Primer.load().prime(numpy.zeros((9, 9, 3), 'u1')).regions();"
        "print({'sklearn', 'rclpy', 'torch', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == "set()"


def test_two_small_networks_are_shipped():
    """That of the shipped rules, and that of format 1."""
    assert [path.stat().st_size < 3_000_000 for path in SHIPPED.glob("*.onnx")] == [True, True]


def test_logo_fine_sees_a_1080p_frame_as_logo_sees_a_720p_one(scene):
    image, signs = scene
    wide = cv2.copyMakeBorder(image, 0, 360, 0, 640, cv2.BORDER_REPLICATE)
    prior = Primer.load("logo_fine").prime(wide)
    assert prior.map.shape == (68, 120)
    assert kept(signs, prior.regions()).all()


def peaks(*heights):
    """A prior with a blob of each height, side by side."""
    prior = np.full((45, 80), 0.05, np.float32)
    for index, height in enumerate(heights):
        prior[5:8, 10 * index + 3 : 10 * index + 8] = height
    return prior


def test_the_threshold_falls_only_where_little_of_a_picture_reaches_it(primer):
    regions = primer.rules.targets["logo"].calibration.regions
    weak = peaks(0.9, 0.2, 0.08)
    assert len(regions(weak, (800, 450), 0.95, 1)) == 2
    assert len(regions(weak, (800, 450), 0.8, 1)) == len(regions(weak, (800, 450), 0.95, 0.008)) == 1
    weak[30:38] = 0.9
    assert len(regions(weak, (800, 450), 0.95, 1)) == 2, "the two strong blobs"
    assert not len(regions(np.full((45, 80), 0.3, np.float32), (800, 450), 0.95, 1))


def test_rules_of_format_2_keep_their_one_threshold(tmp_path):
    lines = (SHIPPED / "logo.yaml").read_text().replace("format: 3", "format: 2").splitlines(keepends=True)
    (tmp_path / "stored.yaml").write_text("".join(line for line in lines if "follow:" not in line))
    calibration = Primer.load(tmp_path / "stored.yaml").rules.targets["logo"].calibration
    assert len(calibration.regions(peaks(0.9, 0.2), (800, 450), 0.95, 1)) == 1
