import io
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import synthetic
from hypothesis import given
from hypothesis import strategies as st
from synthetic import put, toy_photos

from ctx_priming_ros import Primer, PrimingError, boxes_to_likelihood
from ctx_priming_ros.cli.main import main
from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io import files, rules_file
from ctx_priming_ros.io.dataset import Dataset, Example, upright
from ctx_priming_ros.io.inputs import DataOptions, open_data
from ctx_priming_ros.io.shapes import Labels, Shape, rectangle
from ctx_priming_ros.learning.calibration import calibrate, grown, kept
from ctx_priming_ros.learning.detail import with_enough_detail
from ctx_priming_ros.learning.folds import make_folds, with_afar
from ctx_priming_ros.learning.plan import TrainOptions, make_plan
from ctx_priming_ros.learning.scenes import Stored
from ctx_priming_ros.learning.sizes import mean_size
from ctx_priming_ros.learning.training import train

UNSEEN = toy_photos(30, seed=7)
BY_PIPE = ["--target", "valve", "--boxes", "pipe", "--sources", "pipe", "--radii", "8,10"]


def run(*arguments):
    return main([str(argument) for argument in arguments])


def pipe_map(boxes):
    return {"pipe": boxes_to_likelihood(np.array(boxes["pipe"]), np.ones(1), (320, 240), (64, 48))}


def assert_finds_valves(rules, maps=lambda boxes: None):
    primer = Primer.load(rules)
    regions = [primer.prime(image, maps(boxes), "valve").regions() for image, boxes in UNSEEN]
    assert (
        np.mean([kept(np.array(boxes["valve"]), r) for (_, boxes), r in zip(UNSEEN, regions, strict=True)])
        >= 0.8
    )
    assert np.mean([areas(r).sum() for r in regions]) < 0.15 * 320 * 240


def test_the_defaults_learn_a_new_category(toy_rules):
    assert_finds_valves(toy_rules)


def test_an_appearance_is_learned_from_afar_too_but_never_across_folds(toy_data, monkeypatch):
    dataset = open_data([toy_data], ["valve"], DataOptions(), training=True)
    scenes = train(dataset, make_plan(dataset, TrainOptions(["valve"]))).scenes
    assert [view.grid for view in scenes[0].afar] == [(32, 24), (48, 36)]
    folds = make_folds(scenes, "valve")
    views, their_folds = with_afar(scenes, folds)
    fold_of = {scene.name: fold for scene, fold in zip(scenes, folds.of, strict=True)}
    assert len(views) == 3 * len(scenes)
    assert their_folds.of.tolist() == [fold_of[view.name] for view in views]
    assert not their_folds.trains[their_folds.of, np.arange(len(views))].any()
    monkeypatch.setattr("ctx_priming_ros.learning.training.FEW_PHOTOS", len(scenes) - 1)
    assert not train(dataset, make_plan(dataset, TrainOptions(["valve"]))).scenes[0].afar


def test_the_rules_know_the_size_to_expect(toy_rules):
    image = cv2.resize(UNSEEN[0][0], (640, 480))
    prior = Primer.load(toy_rules).prime(image)
    assert (prior.sizes.shape, prior.sizes.dtype) == (prior.map.shape, np.float32)
    assert prior.sizes == pytest.approx(60, rel=0.05)


def test_sizes_follow_perspective_and_stay_within_those_seen():
    x, y = np.random.default_rng(0).uniform([0, 300], [1000, 900], (300, 2)).T
    half = (y - 200) / 20
    sizes = 1000 * mean_size(np.column_stack([x - half, y - half, x + half, y + half]), (1000, 1000))
    rows = np.array([6, 9, 12])
    assert sizes[rows, 8] == pytest.approx(((rows + 0.5) * 1000 / 16 - 200) / 10, rel=0.12)
    assert 10 <= sizes.min() < sizes.max() <= 70


@pytest.mark.parametrize(
    ("size", "across", "side"), [(1280, 60, 512), (1280, 24, 768), (1280, 9, 1024), (640, 5, 512)]
)
@pytest.mark.parametrize("stream", [list, iter])
def test_the_network_looks_closer_at_small_targets_if_the_camera_allows(size, across, side, stream):
    labels = Labels([Shape("a", rectangle(0, 0, across, across))])
    examples = [Example("", "", upright(Frame.of(np.zeros((360, size), np.uint8))), lambda: labels)] * 45
    dataset = Dataset("", {0: "a"}, stream(examples), 45)
    dataset, plan = with_enough_detail(dataset, make_plan(dataset, TrainOptions(["a"])))
    assert (plan.network.side, plan.grid, len(list(dataset.examples))) == (side, side // 8, 45)


def test_regions_grow_until_they_hold_their_objects_whole():
    box = np.array([[200, 100, 400, 300]])
    scene = SimpleNamespace(size=(640, 480), truth={"car": SimpleNamespace(boxes=box)})
    prior = boxes_to_likelihood(box + np.array([20, 20, -20, -20]), [1], scene.size, (64, 48))
    tight = calibrate([scene], [prior], "car")
    before, after = (
        c.regions(prior, scene.size, 0.95, 1) for c in (tight, grown(tight, [scene], [prior], "car"))
    )
    assert (kept(box, before, 0.9)[0], kept(box, after, 0.9)[0]) == (False, True)
    assert areas(after) < 1.2 * areas(box)


def test_boxes_as_a_source_teach_where_to_look(box_rules):
    assert_finds_valves(box_rules, pipe_map)
    assert rules_file.load(box_rules).network is None
    with pytest.raises(PrimingError, match="your own likelihood maps for: pipe"):
        Primer.load(box_rules).prime(UNSEEN[0][0])


def test_training_is_seeded_and_never_reads_the_test_split(toy_data, tmp_path):
    for name, seed in [("a", 0), ("b", 0), ("c", 1)]:
        assert run("train", toy_data, *BY_PIPE, "--seed", seed, "--out", tmp_path / name) == 0
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text() != (tmp_path / "c").read_text()
    assert len(rules_file.load(tmp_path / "a").trained_on.photos) == 20


def test_the_papers_chain_needs_no_network(toy_data, tmp_path):
    data = Path(shutil.copytree(toy_data, tmp_path / "data"))
    put(data / "data.yaml", "names: [pipe, valve, never_seen]")
    assert run("train", data, "--target", "valve", "--cues", "texture", "--out", tmp_path / "r.yaml") == 0
    rules = rules_file.load(tmp_path / "r.yaml")
    assert (rules.network, rules.sources, len(rules.likelihoods["pipe"].weights)) == (None, ("pipe",), 180)
    assert_finds_valves(tmp_path / "r.yaml")


def test_one_target_feeds_another(toy_data, tmp_path):
    arguments = ["--target", "pipe", "--target", "valve", "--sources", "appearance,pipe_prior"]
    assert run("train", toy_data, *arguments, "--out", tmp_path / "r.yaml") == 0
    primer = Primer.load(tmp_path / "r.yaml")
    assert primer.rules.targets["valve"].rule.sources == ("valve_appearance", "pipe_prior")
    assert list(primer.prime_all(UNSEEN[0][0])) == ["pipe", "valve"]
    assert_finds_valves(tmp_path / "r.yaml")


def test_given_one_object_it_learns_where_the_others_are(tmp_path):
    pairs = [
        (image, {"pipe": [], "valve": [*b["valve"], np.add(b["valve"][0], [50, 0, 50, 0])]})
        for image, b in toy_photos(16)
    ]
    synthetic.write_yolo(tmp_path / "data", pairs)
    arguments = ["--target", "valve", "--boxes", "valve", "--sources", "valve", "--radii", "10"]
    assert run("train", tmp_path / "data", *arguments, "--out", tmp_path / "r.yaml") == 0
    given = boxes_to_likelihood(np.array([[145, 105, 175, 135]]), np.ones(1), (320, 240), (64, 48))
    prior = Primer.load(tmp_path / "r.yaml").prime(UNSEEN[0][0], {"valve": given}).map
    assert min(prior[24, 22], prior[24, 42]) > 0.5 > max(prior[14, 32], prior[34, 32])


def test_maps_in_files_are_a_source(tmp_path):
    photos = toy_photos(12)
    synthetic.write_yolo(tmp_path / "data", photos)
    for number, (_, boxes) in enumerate(photos):
        put(tmp_path / f"maps/{number}.png", np.uint16(65535 * pipe_map(boxes)["pipe"]))
    maps = ["--maps", f"pipe={tmp_path / 'maps'}"]
    assert (
        run(
            "train",
            tmp_path / "data",
            "--target",
            "valve",
            *maps,
            "--sources",
            "pipe",
            "--out",
            tmp_path / "r.yaml",
        )
        == 0
    )
    assert_finds_valves(tmp_path / "r.yaml", pipe_map)
    assert (
        run(
            "prime",
            tmp_path / "data/images/train",
            "--rules",
            tmp_path / "r.yaml",
            *maps,
            "--out",
            tmp_path / "out",
        )
        == 0
    )


@pytest.mark.parametrize(("storage", "compressed"), [("mcap", False), ("sqlite3", True)])
def test_a_bag_needs_no_labels(tmp_path, storage, compressed):
    bag = synthetic.write_bag(tmp_path / "bag", toy_photos(24), storage, compressed, maps=True)
    file = next(path for path in bag.iterdir() if path.suffix != ".yaml")
    assert (
        run(
            "train",
            file,
            "--target",
            "valve",
            "--maps",
            "pipe",
            "--sources",
            "pipe",
            "--out",
            tmp_path / "r.yaml",
        )
        == 0
    )
    assert len(rules_file.load(tmp_path / "r.yaml").trained_on.photos) == 16  # the frames that were answered
    assert_finds_valves(tmp_path / "r.yaml", pipe_map)


@pytest.mark.parametrize("prior_helps", [True, False])
def test_the_rescoring_weight_is_fitted_and_may_be_0(toy_data, tmp_path, prior_helps):
    results = []
    for number, (_, boxes) in enumerate(toy_photos(20)):
        x, y = boxes["valve"][0][:2]
        for bbox, score in [
            ([x, y, 30, 30], 0.7),
            ([(x + 150) % 290, y, 30, 30], 0.7 if prior_helps else 0.2),
        ]:
            results.append({"image_id": number, "category_id": 1, "bbox": bbox, "score": score})
    detections = put(tmp_path / "results.json", results)
    assert run("train", toy_data, *BY_PIPE, "--detections", detections, "--out", tmp_path / "r.yaml") == 0
    weight = rules_file.load(tmp_path / "r.yaml").targets["valve"].fusion.weight
    assert weight > 1 if prior_helps else weight == 0


def test_few_labels_promise_no_recall(tmp_path, caplog, capsys):
    synthetic.write_yolo(tmp_path / "data", toy_photos(6))
    assert run("train", tmp_path / "data", *BY_PIPE, "--out", tmp_path / "r.yaml") == 0
    assert "too few labels to promise" in caplog.text
    assert "Too few labels to tell" in capsys.readouterr().out


def test_a_target_that_never_moves_needs_no_rules(tmp_path, capsys):
    photos = [(image, {**boxes, "valve": [[100, 100, 160, 160]]}) for image, boxes in toy_photos(16)]
    synthetic.write_yolo(tmp_path / "data", photos)
    assert run("train", tmp_path / "data", *BY_PIPE, "--out", tmp_path / "r.yaml") == 0
    assert "a fixed mask would do as well" in capsys.readouterr().out


def test_a_failed_or_interrupted_run_leaves_earlier_files_alone(
    toy_data, box_rules, tmp_path, monkeypatch, capsys
):
    out, other = put(tmp_path / "r.yaml", box_rules.read_bytes()), put(tmp_path / "data.yaml", "names: [a]")
    assert run("train", toy_data, "--target", "vlave", "--out", out) == 1
    assert "pipe, valve" in capsys.readouterr().err
    assert run("train", toy_data, *BY_PIPE, "--out", other) == 1

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(files.os, "fsync", interrupt)
    assert run("train", toy_data, *BY_PIPE, "--out", out) == 130
    assert (out.read_bytes(), other.read_text()) == (box_rules.read_bytes(), "names: [a]")
    assert len(list(tmp_path.iterdir())) == 2


def stand_ins(groups):
    return [SimpleNamespace(group=group, truth={"x": SimpleNamespace(boxes=[0])}) for group in groups]


def test_no_fold_learns_from_its_own_group_or_neighbours():
    groups = np.arange(40) % 5
    folds = make_folds(stand_ins(groups.astype(str)), "x")
    assert all(len(set(folds.of[groups == group])) == 1 for group in range(5))
    folds = make_folds(stand_ins("a" * 40), "x")
    for fold, trains in enumerate(folds.trains):
        assert np.abs(np.subtract.outer(np.flatnonzero(trains), np.flatnonzero(folds.of == fold))).min() == 2


def test_the_report_judges_unseen_photos(toy_data, toy_rules, tmp_path, capsys):
    assert run("evaluate", toy_data, "--rules", toy_rules, "--splits", 2, "--out", tmp_path) == 0
    figures = json.loads((tmp_path / "report.json").read_text())
    valve = figures["targets"]["valve"]
    assert (figures["judged_on"], valve["photos"]) == ("photos that training never saw", 10)
    assert valve["rules"]["auc_interval"][0] > 0.95 > valve["mean_position"]["auc"]
    assert valve["verdict"].startswith("Worth using")
    assert valve["paper"]["accuracy"] > 0.9 and valve["table_1"]["factor"] > 3
    assert "Table 1" in capsys.readouterr().out
    assert "The size to expect" in (tmp_path / "report.html").read_text()
    assert "http://" not in (page := (tmp_path / "report.html").read_text()) and "https://" not in page


def test_the_report_cross_validates_training_photos_and_keeps_names_as_text(tmp_path):
    name, data = "<img src=x onerror=alert(1)> $\\bad$", tmp_path / "<b>data"
    synthetic.write_yolo(data, toy_photos(12))
    put(data / "data.yaml", json.dumps({"names": ["pipe", name]}))
    assert run("train", data, "--target", name, *BY_PIPE[2:], "--out", tmp_path / "r.yaml") == 0
    assert (
        run("evaluate", data, "--rules", tmp_path / "r.yaml", "--splits", 1, "--out", tmp_path / "p.html")
        == 0
    )
    page = (tmp_path / "p.html").read_text()
    assert "held-out folds" in page and "&lt;img src=x" in page
    assert "<img src=x" not in page and "<b>" not in page


@given(st.integers(0, 1000), st.sampled_from([0, -3]))
def test_stored_cues_come_back_nearly_as_they_were(seed, lowest):
    cues = np.random.default_rng(seed).uniform(lowest, 5, (3, 4, 6)).astype(np.float32)
    assert Stored(io.BytesIO(), cues).read() == pytest.approx(cues, abs=0.04)
