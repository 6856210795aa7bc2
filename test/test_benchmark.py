"""The `benchmark` command measures a detector on video, and says honestly what to use."""

import json
import shlex

import cv2
import numpy as np
import pytest
from onnx_detectors import detector, picture
from synthetic import Recorder, put, toy_photos, write_bag

from ctx_priming_ros import Detections, Focuser, PrimingError, Rig
from ctx_priming_ros.bringup import graph
from ctx_priming_ros.cli.main import main
from ctx_priming_ros.core.matching import match
from ctx_priming_ros.evaluation.video import methods, reference, scores
from ctx_priming_ros.evaluation.video.clip import Clip, in_step
from ctx_priming_ros.evaluation.video.subject import Subject, merged
from ctx_priming_ros.evaluation.video.verdict import verdict

SIZE, FRAMES = (640, 384), 36
SQUARES = np.array([[60, 60, 76, 76], [200, 250, 216, 266], [420, 90, 436, 106], [480, 230, 560, 310]])
NAME = "<b>lamp</b>"


def squares_at(number):
    return SQUARES + np.array([number, 0, number, 0])


def frame(number):
    texture = np.random.default_rng(0).integers(30, 120, (24, 48, 1), np.uint8).repeat(3, 2)
    image = cv2.resize(texture, (768, 384))[:, 100 - number : 740 - number].copy()
    for x0, y0, x1, y1 in squares_at(number):
        image[y0:y1, x0:x1] = 255
    return image


def bright_squares(image):
    """A detector that needs 10 pixels a side."""
    x, y, width, height, _ = cv2.connectedComponentsWithStats(np.uint8(image[..., 1] > 190))[2][1:].T
    boxes = np.column_stack([x, y, x + width, y + height])[np.minimum(width, height) >= 10]
    return boxes, np.full(len(boxes), 0.9), [NAME] * len(boxes)


def write_video(path, rate=10, count=FRAMES):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), rate, SIZE)
    for number in range(count):
        video.write(frame(number))
    video.release()
    return path


def benchmark(tmp_path, *words):
    assert main(["benchmark", *map(str, words), "--out", str(tmp_path / "out/b.html")]) == 0
    figures = json.loads((tmp_path / "out/b.json").read_text())
    return figures, {row["name"]: row for row in figures["methods"]}


def test_each_methods_recall_is_that_of_the_drawn_squares(tmp_path, capsys):
    video, picture_path = write_video(tmp_path / "clip.avi"), tmp_path / "out/canvas.png"
    options = ["--detector", "test_benchmark:bright_squares", "--fixed-input", "256x160"]
    figures, rows = benchmark(tmp_path, video, *options, "--picture", picture_path)
    assert figures["objects"]["all"] == 4 * figures["scored_frames"] == 96
    assert rows["whole"]["recall"] == 1
    assert rows["whole, 1 in 4"]["recall"] == 1 and rows["whole, 1 in 4"]["ms"] > rows["whole"]["ms"] / 4
    assert rows["shrunk 256x160"]["by_size"] == {"under 24 px": 0, "48 to 96 px": 1}
    focuser = Focuser(canvas=(256, 160))
    answers = [focuser.detect(bright_squares, still.frame, still.time) for still in Clip(video)]
    answers = [answer[answer.scores >= 0.5] for answer in answers]
    found = [match(squares_at(number), answer.boxes_xyxy) >= 0 for number, answer in enumerate(answers)]
    assert rows["focused 256x160"]["recall"] == pytest.approx(np.mean(found[12:]), abs=0.02)
    printed, page = capsys.readouterr().out, (tmp_path / "out/b.html").read_text()
    assert figures["verdict"]["text"] in printed
    assert "model:=test_benchmark:bright_squares canvas:=256x160" in printed
    assert NAME not in page and "&lt;b&gt;lamp" in page
    assert page.count("<img") == page.count('src="data:') == 2 + len(figures["misses"])
    assert cv2.imread(str(picture_path)).shape[1] > SIZE[0] + 256


def test_both_commands_give_what_was_measured(tmp_path):
    (tmp_path / "frames").mkdir()
    for number in range(18):
        image = picture((320, 192), [("red", 32, 0), ("green", 256, 64), ("red", 96, 128), ("red", 0, 96)])[0]
        cv2.imwrite(str(tmp_path / f"frames/{number}.png"), image)
    model = detector(tmp_path / "it's a model.onnx", size=None)
    options = ["--model", model, "--classes", "red", "--canvas", "160x96", "--threads", 2, "--min-score", 0.4]
    figures, rows = benchmark(tmp_path, tmp_path / "frames", *options)
    assert list(figures["objects"]["by_class"]) == ["red"]
    assert [row["canvas"] for row in rows.values() if row["kind"] == "focused"] == [[160, 96]]
    words = shlex.split(next(iter(figures["commands"].values())))[4:]
    plan = graph.plan(dict(word.split(":=") for word in words))
    focus = next(process.parameters for process in plan if process.executable == "focus")
    assert (focus["model"], focus["canvas_width"], focus["classes"]) == (str(model), 160, "red")
    assert focus["min_score"] == 0.4
    exec(figures["commands"]["In Python"], names := {"frame": image, "stamp": 0.0})
    assert set(names["detector"](image).classes) == {"red"}
    assert (names["focuser"].settings.canvas, names["focuser"].settings.min_score) == ((160, 96), 0.4)


def test_videos_of_different_rates_and_lengths_are_a_rig(tmp_path):
    videos = [write_video(tmp_path / "a.avi", count=21), write_video(tmp_path / "b.avi", rate=5)]
    options = ["--detector", "test_benchmark:bright_squares", "--fixed-input", "256x160"]
    figures, rows = benchmark(tmp_path, *videos, *options)
    assert figures["frames"] == 21 + 11 and figures["cameras"] == list(map(str, videos))
    assert list(figures["objects"]["by_camera"].values()) == [4 * 14, 4 * 8]
    assert set(rows["shrunk 256x160"]["by_camera"].values()) == {0.25}
    assert rows["shrunk 256x160, 1 in 2"]["recall"] == 0.25 and rows["whole, 1 in 2"]["recall"] == 1
    rig, found = Rig(canvas=(256, 160)), []
    for number, stills in enumerate(in_step({str(video): Clip(video) for video in videos})):
        frames, stamps = ({name: getattr(s, key) for name, s in stills.items()} for key in ("frame", "time"))
        answer = rig.detect(bright_squares, frames, stamps)[str(videos[0])]
        found.append(match(squares_at(number), answer.boxes_xyxy[answer.scores >= 0.5]) >= 0)
    assert rows["focused 256x160"]["by_camera"][str(videos[0])] == pytest.approx(np.mean(found[7:]), abs=1e-3)
    exec(figures["commands"]["In Python"], names := {"frames": {"a": frame(0), "b": frame(1)}, "stamp": 0.0})
    assert list(names["found"]) == ["a", "b"]


def test_a_bags_topics_are_a_rig(tmp_path, capsys):
    with Recorder(tmp_path / "bag") as bag:
        for stamp in range(24):
            for camera, (image, _) in zip(("front", "rear"), toy_photos(2), strict=True):
                bag.frame(f"/{camera}/image_raw", stamp, image)
    words = [str(tmp_path / "bag"), "--detector", "synthetic:red_boxes", "--canvas", "96", "--topic"]
    figures, _ = benchmark(tmp_path, *words, "front/image_raw,/rear/image_raw")
    assert figures["frames"] == 48
    assert "cameras:=/front/image_raw,/rear/image_raw " in next(iter(figures["commands"].values()))
    assert main(["benchmark", *words, "front/image_raw", "--topic", "/front/image_raw"]) == 1
    assert "/front/image_raw is given twice" in capsys.readouterr().err


def test_labels_that_whole_frames_never_find_get_a_caution(tmp_path):
    put(tmp_path / "labels.txt", NAME)
    put(tmp_path / "clip.mot.txt", "".join(f"{n},1,300,5,20,30,1,1,1.0\n" for n in (1, 2, 3)))
    video = write_video(tmp_path / "clip.avi", count=3)
    figures, _ = benchmark(tmp_path, video, "--detector", "test_benchmark:bright_squares")
    assert any("find none of the labels" in caution for caution in figures["verdict"]["cautions"])


@pytest.mark.parametrize(("late", "seen"), [(False, [4, 4, 4, 4, 4, 4]), (True, [0, 0, 4, 4, 4, 4])])
def test_one_frame_in_n_follows_the_boxes_that_it_has_been_given(late, seen):
    whole = methods.whole(Subject(bright_squares))
    tracked, numbers = methods.OneInN(whole, 3, late), range(0, 24, 4)
    for number in numbers:
        for method in (whole, tracked):
            method.step({"camera": frame(number)}, {"camera": number / 40})
    pairs = zip(numbers, tracked.answers["camera"], strict=True)
    assert [(match(squares_at(n), found.boxes_xyxy, 0.8) >= 0).sum() for n, found in pairs] == seen


def test_one_threshold_serves_recall_and_precision_and_average_precision_needs_none():
    boxes = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10], [60, 0, 70, 10]])
    truths = reference.truths([Detections(boxes[:3], [0.9, 0.9, 0.3], ["car"] * 3)] * 2, [0, 0.1])
    # A hit, its double, a box on something weak, one on nothing, and a weak hit.
    answer = Detections(boxes[[0, 0, 2, 3, 1]], [0.9, 0.8, 0.7, 0.6, 0.4], ["car"] * 5)
    figures = scores.against_reference(truths[:1], [answer], 0.5)
    assert (figures["recall"], figures["precision"], figures["average_precision"]) == (0.5, 0.3333, 0.75)


def test_a_bag_is_played_by_its_stamps(tmp_path):
    write_bag(tmp_path / "bag", toy_photos(6), detections=False)
    figures, _ = benchmark(tmp_path, tmp_path / "bag", "--detector", "synthetic:red_boxes")
    assert figures["frames"] == 6
    assert any("consecutive frames" in caution for caution in figures["verdict"]["cautions"])


def test_the_launch_command_names_a_bags_camera(tmp_path):
    write_bag(tmp_path / "bag", toy_photos(1) * 45, compressed=True, detections=False)
    figures, _ = benchmark(tmp_path, tmp_path / "bag", "--detector", "synthetic:red_boxes", "--canvas", "64")
    assert "image:=/camera/image_raw transport:=compressed" in next(iter(figures["commands"].values()))


def test_labels_beside_the_frames_are_used(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/classes.txt").write_text(NAME)
    for number in range(6):
        cv2.imwrite(str(tmp_path / f"set/{number}.png"), frame(number))
        boxes = np.vstack([squares_at(number), [[10, 300, 50, 340]]]) / (SIZE * 2)  # one that it cannot see
        rows = [f"0 {(a + c) / 2} {(b + d) / 2} {c - a} {d - b}" for a, b, c, d in boxes]
        (tmp_path / f"set/{number}.txt").write_text("\n".join(rows))
    figures, rows = benchmark(tmp_path, tmp_path / "set", "--detector", "test_benchmark:bright_squares")
    assert (rows["whole"]["labels"]["recall"], rows["whole"]["labels"]["average_precision"]) == (0.8, 0.8)
    assert figures["verdict"]["outcome"] == "unknown"


def test_a_fast_video_is_thinned_and_keeps_each_frames_labels(tmp_path):
    video = write_video(tmp_path / "clip.avi", rate=30, count=10)
    (tmp_path / "clip.mot.txt").write_text("".join(f"{n + 1},1,{n},5,20,30,1,1,1.0\n" for n in range(8)))
    stills = list(Clip(video))
    assert [still.time for still in stills] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert [still.labelled.boxes_xyxy[0].tolist() for still in stills[:3]] == [
        [n, 5, n + 20, 35] for n in (0, 3, 6)
    ]
    assert stills[3].labelled is None

    (tmp_path / "kitti.txt").write_text("0 0 Van 0 0 0 1 2 30 40 0\n0 -1 DontCare 0 0 0 50 2 70 40 0\n")
    labelled = next(iter(Clip(video, label_file=tmp_path / "kitti.txt"))).labelled
    assert (labelled.classes[0], labelled.data["ignore"].tolist()) == ("car", [False, True])
    (tmp_path / "kitti.txt").write_text("0 .5 .5 .1 .1\n")
    with pytest.raises(PrimingError, match=r"kitti\.txt, line 1"):
        Clip(video, label_file=tmp_path / "kitti.txt")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["gone.mp4", "--detector", "test_benchmark:bright_squares"], "gone.mp4 does not exist"),
        (["clip.avi", "--detector", "no_such_module:detect"], "No module named"),
        (["clip.avi", "--detector", "test_benchmark"], "MODULE:NAME"),
        (["clip.avi", "--detector", "test_benchmark:SIZE"], "cannot be called"),
        (["clip.avi", "--model", "clip.avi"], "not a whole ONNX file"),
        (["clip.avi", "--model", "clip.avi", "--out", "mine.html"], "mine.json exists"),
    ],
)
def test_mistakes_get_one_line_and_lose_nothing(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "clip.avi", count=2)
    (tmp_path / "mine.json").write_text("{}")
    assert main(["benchmark", *words]) == 1
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip.avi", "mine.json"]


def test_the_time_limit_ends_the_run_and_is_reported(tmp_path):
    options = ["--detector", "test_benchmark:bright_squares", "--seconds", 1e-9]
    figures, _ = benchmark(tmp_path, write_video(tmp_path / "clip.avi", count=3), *options)
    assert figures["frames"] == 1
    assert "The time ran out" in figures["verdict"]["cautions"][0]


@pytest.mark.parametrize("seed", range(10))
def test_tiles_give_each_object_once_and_whole(seed):
    rng, image = np.random.default_rng(seed), np.zeros((400, 700, 3), np.uint8)
    corners = np.indices((4, 2)).reshape(2, -1).T * (170, 190) + rng.integers(0, 60, (8, 2))
    boxes = np.hstack([corners, corners + rng.integers(12, 100, (8, 1))])
    for x0, y0, x1, y1 in boxes:
        image[y0:y1, x0:x1] = 255
    found = Subject(bright_squares, (256, 160)).whole(image)
    assert len(found) == 8
    assert (reference.partners(Detections(boxes, np.ones(8), [NAME] * 8), found, 0.7) >= 0).all()


def test_an_object_is_sure_lasting_and_counted_once_as_either_box():
    van = Detections([[0, 0, 50, 50], [10, 10, 40, 40]], [0.8, 0.6], ["car", "car"])
    faint, flash = Detections([[90, 0, 99, 9]], [0.3], ["car"]), Detections([[70, 0, 79, 9]], [0.9], ["car"])
    frames = [faint] * 6 + [Detections.joined([van, faint, flash])] + [Detections.joined([van, faint])] * 7
    truths = reference.truths(frames, np.arange(14) / 10)
    assert [len(truth.objects) for truth in truths] == [0] * 6 + [1] * 8
    assert [bool(truth.new[0]) for truth in truths[6:]] == [True] * 5 + [False] * 3
    answers = [van[0], van[1], van[0].replace(classes=np.array(["cow"])), flash]
    assert [bool(truths[6].found(answer)[0]) for answer in answers] == [True, True, False, False]


def test_a_full_size_box_is_right_though_a_looser_one_scored_higher():
    tight, loose = (
        Detections([[0, 5, 90, 19.1]], [0.8], ["text"]),
        Detections([[0, 0, 90, 30]], [0.9], ["text"]),
    )
    truth = reference.truths([merged([tight, loose])] * 2, [0, 0.1])[0].also_as(tight)
    assert [truth.found(answer).tolist() for answer in (tight, loose)] == [[True], [True]]


def test_average_precision_excuses_ignored_areas_but_not_doubles():
    boxes = [[0, 0, 10, 10], [20, 0, 30, 10], [50, 0, 90, 40]]
    labelled = Detections(boxes, [1, 1, 1], ["car"] * 3, data={"ignore": [False, False, True]})
    answer = Detections([[55, 5, 65, 15], boxes[0], boxes[0], boxes[1]], [0.95, 0.9, 0.8, 0.7], ["van"] * 4)
    result = scores.against_labels([(labelled, answer)], {"car": ["van"]}, 0.75)
    assert result["recall"] == 0.5
    assert result["average_precision"] == pytest.approx((1 + 2 / 3) / 2, abs=1e-3)


def judged(shrunk, focused, fixed=None, tracked=(), **changes):
    """The verdict on (recall, ms) pairs, where whole frames find 0.95 in 100 ms."""
    rows = [
        {"name": f"{kind} {ms}", "kind": kind, "recall": recall, "ms": ms, "speedup": 100 / ms}
        | {
            "precision": 0.95,
            "by_class": {"bird": recall},
            "by_size": {},
            "labels": {"average_precision": 0.5},
        }
        | (changes if kind == "focused" else {})
        for kind, pairs in [
            ("whole", [(0.95, 100)]),
            ("shrunk", shrunk),
            ("tracked", tracked),
            ("focused", focused),
        ]
        for recall, ms in pairs
    ]
    objects = {"all": 500, "by_class": {"bird": 50}, "by_size": {}}
    return verdict(
        {"methods": rows, "objects": objects, "scored_frames": 100, "fixed_input": fixed, "cameras": ["a"]}
    )


POOR = [(0.5, 6), (0.65, 12), (0.8, 25), (0.88, 50)]


@pytest.mark.parametrize(
    ("shrunk", "focused", "fixed", "outcome", "use", "words"),
    [
        (POOR, [(0.8, 8), (0.92, 14), (0.95, 28)], None, "focus", "focused 14", "Focusing pays"),
        (POOR, [(0.7, 8), (0.85, 14)], None, "trade", "focused 14", "loses objects"),
        ([(0.8, 6), (0.94, 12)], [(0.94, 14)], None, "shrunk", "shrunk 12", "Shrinking does as well"),
        (
            [(0.5, 6), (0.94, 12)],
            [(0.8, 8), (0.8, 14)],
            None,
            "shrunk",
            "shrunk 12",
            "Focusing loses objects",
        ),
        ([(0.5, 6), (1.0, 50)], [(0.91, 14)], None, "trade", "focused 14", "loses objects"),
        ([(0.95, 90)], [(0.95, 95)], None, "whole", "whole 100", "keep whole frames"),
        (POOR, [(0.8, 25)], None, "whole", "whole 100", "Shrinking does as well"),
        (POOR, [(0.99, 110)], None, "whole", "whole 100", "gains too little"),
        ([(0.6, 10)], [(0.92, 12)], (640, 640), "focus", "focused 12", "in tiles"),
        ([(0.6, 10)], [(0.61, 12)], (640, 640), "shrunk", "shrunk 10", "Shrinking does as well"),
    ],
)
def test_the_verdict_names_the_method_to_use(shrunk, focused, fixed, outcome, use, words):
    result = judged(shrunk, focused, fixed)
    assert (result["outcome"], result["use"]) == (outcome, use)
    assert words in result["text"]


def test_the_verdict_quotes_the_strongest_baseline():
    assert "shrunk 21, finds 92% in 21.0 ms" in judged([(0.07, 12), (0.92, 21)], [(0.91, 14)])["text"]
    result = judged(POOR, [(0.92, 14)], tracked=[(0.8, 8), (0.91, 13), (0.94, 52)])
    assert (result["outcome"], result["use"]) == ("tracked", "tracked 13")
    assert "strongest baseline, tracked 13, finds 91%" in result["text"]


@pytest.mark.parametrize("fixed", [None, (640, 640)])
def test_no_verdict_contradicts_its_figures(fixed):
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(300):
        count = 1 if fixed else 3
        shrunk, focused = (rng.uniform((0.5, 5), (1, 130), (count, 2)).tolist() for _ in range(2))
        result = judged(shrunk, focused, fixed)
        recalls = {f"{k} {ms}": r for k, rows in [("shrunk", shrunk), ("focused", focused)] for r, ms in rows}
        ours, used = recalls[result["best_focused"]], recalls.get(result["use"], 0.95)
        outcomes.add(result["outcome"])
        if result["outcome"] in ("focus", "trade"):
            ms = float(result["use"].split()[1])
            assert all(recall < ours for recall, time in shrunk if time <= ms)
            assert ours >= 0.9 or "loses objects" in result["text"]
        elif result["text"].startswith("Shrinking does as well:"):
            assert used > ours - 0.03
    assert outcomes >= {"focus", "trade", "shrunk"}


def test_recall_does_not_hide_a_lost_class_false_boxes_or_worse_labels():
    assert "bird (40% against 95%)" in judged(POOR, [(0.92, 14)], by_class={"bird": 0.4})["cautions"][0]
    for change, words in [({"precision": 0.6}, "only 60%"), ({"labels": {"average_precision": 0.3}}, "0.30")]:
        result = judged(POOR, [(0.92, 14)], **change)
        assert result["use"] == "whole 100"
        assert words in result["cautions"][0]
