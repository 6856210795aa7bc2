"""`train --thorough`. The tests that train need the `thorough` extra, and DINOv2 from huggingface.co."""

import importlib.util
import re
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
from synthetic import put, toy_photos, write_yolo
from test_training import UNSEEN, assert_finds_valves, run
from world import Thing, World, drive

from ctx_priming_ros import Focuser, Primer, PrimingError
from ctx_priming_ros.cli import thorough, train
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.inputs import DataOptions, open_data
from ctx_priming_ros.learning import training
from ctx_priming_ros.learning.plan import TrainOptions, make_plan
from ctx_priming_ros.prior.network import Network

needs_extra = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, thorough.EXTRA)), reason="no `thorough` extra"
)


@needs_extra
def test_the_tuned_network_finds_its_targets_and_runs_without_torch(tmp_path, capsys):
    # At these sizes, the copy that the network sees rounds to another grid than the photo does.
    sizes = zip(toy_photos(10), [(321, 248), (323, 245)] * 5, strict=True)
    write_yolo(tmp_path / "data", [(cv2.resize(image, size), boxes) for (image, boxes), size in sizes])
    for number, (image, _) in enumerate(toy_photos(3, seed=3)):
        put(tmp_path / f"more/{number}.png", image)
    rules, options = tmp_path / "r.yaml", ["--thorough", "--network", "small", "--steps", 100]
    options += ["--unlabelled", tmp_path / "more"]
    assert (
        run("train", tmp_path / "data", "--target", "pipe", "--target", "valve", *options, "--out", rules)
        == 0
    )
    assert Primer.load(rules).rules.network.likelihoods == ("pipe_appearance", "valve_appearance")
    assert_finds_valves(rules)
    code = "import sys, ctx_priming_ros as c; c.Primer.load(sys.argv[1]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, rules], check=True)

    assert run("evaluate", tmp_path / "data", "--rules", rules, "--out", tmp_path / "a") == 1
    assert "judge it on others" in capsys.readouterr().err
    write_yolo(tmp_path / "data", UNSEEN[:12], "test")
    assert run("evaluate", tmp_path / "data", "--rules", rules, "--splits", 1, "--out", tmp_path / "b") == 0


@needs_extra
def test_dinov2_is_kept_where_the_small_network_learns_little(tmp_path, caplog):
    write_yolo(tmp_path / "data", toy_photos(12))
    rules = tmp_path / "r.yaml"
    assert (
        run("train", tmp_path / "data", "--target", "valve", "--thorough", "--steps", 2, "--out", rules) == 0
    )
    assert "Keeping DINOv2" in caplog.text
    assert Primer.load(rules).rules.network.embedding == 384
    assert_finds_valves(rules)


@pytest.fixture(scope="module")
def on_embedding_alone(toy_data, tmp_path_factory):
    """Rules on a network like DINOv2: no likelihoods, and more channels than OpenCV resizes at once."""
    pytest.importorskip("onnxruntime")
    weights = np.random.default_rng(0).normal(0, 0.01, (150, 3, 1, 1)).astype(np.float32)
    graph = onnx.parser.parse_graph(
        """colours (float[1, 3, H, W] image) => (float[1, 150, R, C] embedding) {
            cells = AveragePool<kernel_shape = [16, 16], strides = [16, 16]>(image)
            mixed = Conv(cells, weights)
            embedding = Sigmoid(mixed)
        }"""
    )
    graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])
    dataset = open_data([toy_data], ["valve"], DataOptions(), training=True)
    plan = make_plan(dataset, TrainOptions(["valve"])).on(Network(model.SerializeToString(), 512, (), 150))
    path = tmp_path_factory.mktemp("alone") / "valve.yaml"
    rules_file.save(training.train(dataset, plan).rules, path)
    return path


def test_rules_on_an_embedding_alone_run_in_onnxruntime_only(on_embedding_alone):
    assert_finds_valves(on_embedding_alone)
    with pytest.raises(PrimingError, match="pip install onnxruntime"):
        Primer.load(on_embedding_alone, "opencv")


def test_a_run_that_starts_from_a_network_without_the_usual_maps_can_be_saved(on_embedding_alone, tmp_path):
    focuser = Focuser(on_embedding_alone, canvas=(320, 192))
    drive(focuser, World([Thing((400, 300, 50, 50))], pan=50), 2)
    focuser.save(tmp_path / "both.yaml")
    assert set(rules_file.load(tmp_path / "both.yaml").targets) == {"valve", "red"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--thorough"], "pip install torch"),
        (["--steps", 100], "need --thorough"),
        (["--network", "small"], "need --thorough"),
        (["--thorough", "--network", "dinov2", "--steps", 100], "tune the small network"),
        (["--thorough", "--cues", "texture"], "leave out --cues"),
        (["--thorough", "--unlabelled", "nowhere"], "nowhere does not exist"),
    ],
)
def test_what_is_missing_is_named(toy_data, tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert run("train", toy_data, "--target", "valve", *options, "--out", tmp_path / "r.yaml") == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("visible", [True, False])
def test_the_quick_trainer_gives_the_cost_and_suggests_more_only_when_it_is_weak(tmp_path, capsys, visible):
    photos = toy_photos(12)
    if not visible:
        photos = [(np.roll(image, 37 * n, 1), boxes) for n, (image, boxes) in enumerate(photos)]
    write_yolo(tmp_path / "data", photos)
    assert run("train", tmp_path / "data", "--target", "valve", "--out", tmp_path / "r.yaml") == 0
    said = capsys.readouterr().out
    assert "A 320x240 frame costs" in said
    assert (train.SUGGESTION in said) != visible


def test_the_verdict_says_from_what_detector_time_the_prior_pays(toy_data, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(train, "_frame_cost", lambda trained: 490)
    assert run("train", toy_data, "--target", "valve", "--out", tmp_path / "r.yaml") == 0
    pattern = r"Worth using ahead of a detector that takes over (\d+) ms.* in (\d+)% of the image"
    time, area = map(int, re.search(pattern, capsys.readouterr().out).groups())
    assert time * (1 - area / 100) == pytest.approx(490, rel=0.01)
