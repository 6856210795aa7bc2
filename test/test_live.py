"""Learning while the camera runs, and saving what was learned."""

import cv2
import numpy as np
import pytest
from world import Blobs, Lit, Thing, World, drive, hits, recall, scattered

from ctx_priming_ros import Focuser, Primer, PrimingError
from ctx_priming_ros.cli.main import main
from ctx_priming_ros.core.boxes import areas, intersections
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.learning.album import Album, dataset, page_counts
from ctx_priming_ros.search.detection import DetectionProbability

CANVAS = (320, 192)


def arrivals(row, seed=0):
    """Small things that come and go in one band of the view."""
    rng = np.random.default_rng(seed)
    return [
        Thing((20 + 45 * int(rng.integers(20)), row + 30 * (n % 3), 20, 20), during=(n / 3, n / 3 + 0.9))
        for n in range(60)
    ]


def test_it_learns_where_objects_turn_up_and_forgets_at_a_cut():
    learner, sweeper = Focuser(canvas=CANVAS), Focuser(canvas=CANVAS, learn_from=())
    world = Lit(arrivals(400))  # whose flicker hides the change that an arrival makes
    assert recall(drive(learner, world, 12)[40:]) > recall(drive(sweeper, world, 12)[40:]) + 0.1
    assert learner.prior[12:].mean() > 3 * learner.prior[:6].mean()
    drive(learner, World(arrivals(40, 1), seed=5), 5, 12.0)
    assert learner.prior[:6].mean() > 2 * learner.prior[12:].mean()


def test_the_rule_learns_that_new_objects_come_below_found_ones():
    """The object-to-object relation, at a place where nothing has been before."""

    def pair(number):
        x, y, time = 30 + 150 * (number * 5 % 6), 30 + 70 * (number % 3), number * 0.7
        return Thing((x, y, 40, 40), during=(time, time + 2)), Thing(
            (x, y + 90, 40, 40), "blue", during=(time + 1, time + 2)
        )

    focuser = Focuser(canvas=(448, 256), learn_from=["found"])
    things = [thing for number in range(20) for thing in pair(number)]
    drive(focuser, World([*things, Thing((460, 340, 40, 40), during=(16, 99))]), 17.5)
    assert focuser.prior[15, 15:17].mean() > 1.5 * focuser.prior[15, 3:8].mean()


@pytest.mark.parametrize("source", ["appearance", "context"])
def test_the_network_can_be_a_source(source):
    focuser = Focuser(canvas=CANVAS, learn_from=[source])
    world = World(arrivals(400))
    world._ground[:300] = (235, 200, 170)[0]
    drive(focuser, world, 10)
    assert focuser.prior[12:].mean() > 1.04 * focuser.prior[:8].mean()


@pytest.mark.parametrize("least", [8, 50])
def test_it_learns_how_large_this_detector_needs_its_objects(least):
    curve, rng = DetectionProbability(), np.random.default_rng(0)
    for _ in range(200):
        sizes = 2 ** rng.uniform(2, 7, 4)
        curve.learn(sizes, sizes >= least)
    assert least / 1.5 < curve.half < least * 1.5


def test_the_album_is_bounded_and_spans_the_run():
    focuser = Focuser(canvas=(64, 64))
    focuser.album = Album(8)
    for index in range(200):
        focuser.detect(Blobs(), np.full((48, 64, 3), index, np.uint8), index / 10)
    levels = [page.picture.max() for page in focuser.album.pages]
    assert 4 <= len(levels) <= 8 and levels[0] == 0 and levels[-1] > 150


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    focuser, path = Focuser(canvas=CANVAS), tmp_path_factory.mktemp("live") / "site.yaml"
    drive(focuser, World(scattered(16, sides=(30, 44), size=(1900, 540)), pan=150), 6)
    focuser.save(path)
    return path


def test_saved_rules_are_ordinary_rules_that_find_the_classes_elsewhere(saved):
    frame, boxes, names = World(scattered(6, 7, (30, 44)), seed=7).film(0)
    priors = Primer.load(saved).prime_all(frame)
    assert set(priors) == {"red", "blue"}
    for name, prior in priors.items():
        mine = boxes[names == name]
        assert (areas(intersections(mine, prior.regions())).sum(1) > 0.5 * areas(mine)).mean() > 0.6
        assert areas(prior.regions()).sum() < 0.3 * frame.shape[0] * frame.shape[1]
        assert 25 < np.median(prior.sizes) < 50


def test_the_next_run_starts_warm(saved):
    frame, boxes, names = World(scattered(6, 7, (24, 30)), seed=7).film(0)
    cold, warm = (Focuser(rules, canvas=CANVAS).detect(Blobs(), frame, 0) for rules in ("live", saved))
    assert hits(warm, boxes, names).sum() >= hits(cold, boxes, names).sum() + 2


@pytest.mark.parametrize("start", ["logo", "logo_texture"])
def test_saving_keeps_the_rules_that_the_run_started_from(start, tmp_path, scene):
    focuser = Focuser(start, canvas=CANVAS)
    drive(focuser, World([Thing((400, 300, 50, 50))], pan=50), 2)
    focuser.save(tmp_path / "both.yaml")
    assert set(rules_file.load(tmp_path / "both.yaml").targets) == {"logo", "red"}
    before, after = (
        Primer.load(rules).prime(scene[0], target="logo") for rules in (start, tmp_path / "both.yaml")
    )
    assert np.array_equal(before.map, after.map)


def test_nothing_is_written_before_something_is_learned_nor_over_a_users_file(tmp_path, saved):
    focuser = Focuser()
    with pytest.raises(PrimingError, match="nothing to learn"):
        focuser.save(tmp_path / "early.yaml")
    cv2.imwrite(str(photo := tmp_path / "photo.png"), np.zeros((4, 4), np.uint8))
    with pytest.raises(PrimingError, match=r"photo\.png"):
        Focuser(saved).save(photo)
    assert [path.name for path in tmp_path.iterdir()] == ["photo.png"]


def test_places_that_were_not_shown_closely_are_no_negatives():
    focuser = Focuser(canvas=(128, 96))
    drive(focuser, World(scattered(60, sides=(16, 22), cell=60)), 4)
    pages = focuser.album.pages
    for example in list(dataset(pages, list(page_counts(pages)), "run").examples)[-2:]:
        unseen = [shape.mask().mean() for shape in example.labels().shapes if shape.mask and shape.ignore]
        assert 0.3 < min(unseen) < 1


def test_train_learns_the_named_classes_from_a_video_and_a_model(tmp_path, capsys):
    onnx_detectors = pytest.importorskip("onnx_detectors")
    model = onnx_detectors.detector(tmp_path / "model.onnx")
    video = cv2.VideoWriter(str(tmp_path / "run.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (320, 192))
    for number in range(30):
        frame = np.full((192, 320, 3), 114, np.uint8)
        frame[30:110, 20 + number : 100 + number], frame[70 + number : 150 + number, 190:270] = (
            (0, 0, 255),
            (255, 0, 0),
        )
        video.write(frame)
    video.release()
    command = ["train", str(tmp_path / "run.avi"), "--model", str(model), "--out", str(tmp_path / "run.yaml")]
    assert main(command) == 0
    assert set(rules_file.load(tmp_path / "run.yaml").targets) == {"red", "blue"}
    assert main([*command, "--target", "Blue"]) == 0
    assert set(rules_file.load(tmp_path / "run.yaml").targets) == {"blue"}
    assert main([*command, "--target", "blue,green"]) == 1
    assert "'green' in too few frames" in capsys.readouterr().err
