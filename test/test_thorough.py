"""`train --thorough`. The tests that train need the `thorough` extra, and DINOv2 from huggingface.co."""

import importlib.util
import subprocess
import sys

import cv2
import numpy as np
import pytest
from synthetic import put, toy_photos, write_yolo
from test_training import UNSEEN, assert_finds_valves, run

from ctx_priming_ros import Primer
from ctx_priming_ros.cli import thorough, train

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
    rules, options = tmp_path / "r.yaml", ["--thorough", "--steps", 100, "--unlabelled", tmp_path / "more"]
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


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--thorough"], "pip install torch"),
        (["--steps", 100], "need --thorough"),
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
