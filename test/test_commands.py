import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import synthetic
from synthetic import put, toy_photos

from ctx_priming_ros.cli.main import main
from ctx_priming_ros.evaluation import figures
from ctx_priming_ros.evaluation.evaluation import evaluate
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.inputs import DataOptions, frames, open_data


def test_prime_writes_what_the_api_gives(primer, scene, tmp_path):
    photo = put(tmp_path / "é a.b.PNG", scene[0])
    assert main(["prime", str(photo), "--out", str(tmp_path / "out")]) == 0
    prior = primer.prime(scene[0])
    written = cv2.imdecode(np.fromfile(tmp_path / "out/é a.b_logo_prior.png", np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.abs(written / 255 - prior.map).max() < 0.0021
    assert (
        json.loads((tmp_path / "out/é a.b_logo_regions.json").read_text())["regions_xyxy"]
        == prior.regions().tolist()
    )
    assert (tmp_path / "out/é a.b_logo_overlay.png").exists()


def test_prime_takes_folders_videos_and_bags_and_goes_on_after_a_bad_file(tmp_path, capsys):
    photos = toy_photos(3)
    for name in ("in/a.jpg", "in/a.png", "in/deeper/a.jpg"):
        put(tmp_path / name, photos[0][0])
    put(tmp_path / "in/0broken.jpg", b"junk")
    video = cv2.VideoWriter(str(tmp_path / "in/clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (320, 240))
    for image, _ in photos:
        video.write(image)
    video.release()
    bag = synthetic.write_bag(tmp_path / "bag", photos)
    for _ in range(2):  # the second run must not take the first one's pictures as input
        assert main(["prime", str(tmp_path / "in"), str(bag), "--out", str(tmp_path / "in/out")]) == 1
        assert len(list((tmp_path / "in/out").rglob("*_prior.png"))) == 9
    assert "0broken.jpg" in capsys.readouterr().err


def test_export_thins_out_still_frames_and_overwrites_nothing(tmp_path):
    bag = synthetic.write_bag(
        tmp_path / "run", [photo for photo in toy_photos(3) for _ in range(4)], compressed=True
    )
    arguments = ["export", str(bag), "--out", str(tmp_path / "frames")]
    assert main(arguments) == 0
    assert sorted(p.name for p in (tmp_path / "frames").iterdir()) == [f"run_{n:06d}.jpg" for n in (0, 4, 8)]
    first = tmp_path / "frames/run_000000.jpg"
    before = first.stat().st_mtime_ns
    assert main(arguments) == 0
    assert (len(list(first.parent.iterdir())), first.stat().st_mtime_ns) == (3, before)


def test_a_bad_bag_is_explained(tmp_path, capsys):
    bag = synthetic.write_bag(tmp_path / "bag", toy_photos(2), detections=False)
    assert main(["train", str(bag), "--target", "valve", "--out", str(tmp_path / "r.yaml")]) == 1
    assert main(["prime", str(bag), "--topic", "/rear", "--out", str(tmp_path / "out")]) == 1
    assert main(["prime", str(put(tmp_path / "cut.mcap", b"junk")), "--out", str(tmp_path / "out")]) == 1
    errors = capsys.readouterr().err
    assert all(
        text in errors for text in ("Detection2DArray", "among /camera/image_raw", "cannot be read as a bag")
    )


@pytest.mark.parametrize(
    ("threshold", "verdict"), [(0.9999, "Not safe"), (0.0, "Better than a fixed mask, but")]
)
def test_the_verdict_judges_the_threshold_that_will_run(toy_data, box_rules, tmp_path, threshold, verdict):
    rules = rules_file.load(box_rules)
    target = rules.targets["valve"]
    thresholds = (threshold,) * len(target.calibration.recalls)
    target = replace(target, calibration=replace(target.calibration, thresholds=thresholds))
    dataset = open_data([toy_data], ["valve"], DataOptions(), training=False)
    result = evaluate(dataset, replace(rules, targets={"valve": target}), 1).figures["targets"]["valve"]
    assert result["rules"]["auc"] > 0.9 and result["verdict"].startswith(verdict)


def test_prime_follows_recall_and_budget(primer, scene, tmp_path):
    photo = put(tmp_path / "a.png", scene[0])
    assert (
        main(
            [
                "prime",
                str(photo),
                "--recall",
                "0.5",
                "--budget",
                "0.02",
                "--no-overlay",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    prior, regions = (
        primer.prime(scene[0]),
        json.loads((tmp_path / "a_logo_regions.json").read_text())["regions_xyxy"],
    )
    assert prior.regions().tolist() != regions == prior.regions(0.5, 0.02).tolist()
    assert not list(tmp_path.glob("*overlay*"))


def test_frames_carry_their_times(tmp_path):
    put(tmp_path / "a.png", image := toy_photos(1)[0][0])
    video = cv2.VideoWriter(str(tmp_path / "b.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (320, 240))
    for _ in range(3):
        video.write(image)
    video.release()
    assert [shot.time for shot in frames(tmp_path, rate=2)] == pytest.approx([0, 0.5, 0.6, 0.7])


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, "Worth using"),
        ({"objects": 9}, "Too few"),
        ({"fixed": 0.22}, "Not worth"),
        ({"keep": 0.66}, "Not safe"),
        ({"gains": np.linspace(-0.1, 0.5)}, "Not proven"),
        ({"area": 0.7}, "Better than"),
    ],
)
def test_each_verdict(change, verdict):
    good = {"objects": 50, "keep": 0.96, "area": 0.3, "ours": 0.2, "fixed": 0.5, "gains": np.full(9, 0.3)}
    assert figures.verdict(**good | change).startswith(verdict)


def test_the_auc_counts_a_tie_as_half():
    inside, outside = np.array([[0, 1, 1.0]]), np.array([[1, 1, 0.0]])
    assert figures.Tally(inside, outside, inside).measure(np.ones(1))[0] == 3.5 / 4
