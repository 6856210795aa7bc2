"""No command loses a file, or leaves half of one."""

import json
import os
import resource
import signal
from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np
import pytest
import synthetic
from PIL import Image
from synthetic import put, toy_photos

from ctx_priming_ros.cli.main import main
from ctx_priming_ros.core.errors import OutputError
from ctx_priming_ros.io import files, rules_file

PHOTOS = toy_photos(3)
RULES = rules_file.load("logo_texture")
TEXT = rules_file.locate("logo_texture").read_text()


def content(suffix, level):
    if suffix in (".png", ".jpg"):
        return cv2.imencode(suffix, np.full((8, 8), level, np.uint8))[1].tobytes()
    return (json.dumps({"level": level}) if suffix == ".json" else f"<p>{level}</p>").encode()


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def prime(source, out):
    return main(["prime", str(source), "--rules", "logo_texture", "--out", str(out)])


@contextmanager
def room_for(size):
    """No file can grow past this size, as on a full disk."""
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".json", ".html"])
def test_only_an_unedited_result_of_the_same_source_is_replaced(tmp_path, suffix):
    path = tmp_path / "new" / f"x{suffix}"
    files.write(path, content(suffix, 1), "a")
    files.write(path, content(suffix, 200), "a")
    if suffix == ".json":
        assert json.loads(path.read_text())["level"] == 200
    elif suffix != ".html":
        assert np.asarray(Image.open(path)).min() == cv2.imread(str(path)).max() == 200
    with pytest.raises(OutputError, match="another input"):
        files.write(path, content(suffix, 3), "b")
    for theirs in (path.read_bytes() + b"\n", content(suffix, 1)):
        path.write_bytes(theirs)
        with pytest.raises(OutputError, match=rf"x\{suffix} exists"):
            files.write(path, content(suffix, 3), "a")
        assert snapshot(tmp_path) == {path: theirs}


def test_links_and_permissions_are_kept_and_special_files_left_alone(tmp_path):
    real, link = tmp_path / "real.html", tmp_path / "link.html"
    files.write(real, b"one")
    real.chmod(0o600)
    link.symlink_to(real)
    files.write(link, b"two")
    assert (link.is_symlink(), real.read_bytes()[:3], real.stat().st_mode & 0o777) == (True, b"two", 0o600)
    real.chmod(0o400)
    with pytest.raises(OutputError, match="read-only"):
        files.write(real, b"three")
    os.mkfifo(tmp_path / "pipe.html")
    with pytest.raises(OutputError, match="no ordinary file"):
        files.write(tmp_path / "pipe.html", b"one")


def test_a_report_never_replaces_the_labels(tmp_path, capsys):
    synthetic.write_coco(tmp_path, PHOTOS)
    before = snapshot(tmp_path)
    assert main(["evaluate", str(tmp_path), "--out", str(tmp_path / "annotations/instances.html")]) == 1
    assert "instances.json exists" in capsys.readouterr().err
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_saving_rules_keeps_the_other_parameters_of_the_file(tmp_path, line_end):
    head, tail = "# mine\namcl:\n  ros__parameters:\n    a: 1\n", "\n    # tuned\n    recall: 0.9\nother: 1\n"
    path = put(tmp_path / "f.yaml", (head + TEXT + tail).replace("\n", line_end))
    rules_file.save(replace(RULES, grid=48), path)
    assert path.read_text() == head + TEXT.replace("grid: 80", "grid: 48") + tail


@pytest.mark.parametrize(
    "text",
    [
        "amcl:\n  ros__parameters:\n    a: 1\n# rule_set:\n",
        TEXT.replace("/**", "prior"),
        "notes: |\n  rule_set:\n    mine\n" + TEXT,
        TEXT + "broken: [",
        "/**: {ros__parameters: {recall: 0.9, rule_set: {format: 1}}}",
    ],
    ids=range(5),
)
def test_training_refuses_any_other_file_before_it_starts(tmp_path, text, capsys):
    path = put(tmp_path / "f.yaml", text)
    assert main(["train", "nowhere", "--target", "valve", "--out", str(path)]) == 1
    assert "f.yaml exists" in capsys.readouterr().err
    assert path.read_text() == text


def test_inputs_of_the_same_name_keep_their_own_results(tmp_path):
    for folder, (image, _) in zip("ab", PHOTOS, strict=False):
        put(tmp_path / folder / "x.jpg", image)
    assert prime(tmp_path / "a", tmp_path / "o") == 0
    first = snapshot(tmp_path / "o")
    for folder in "bab":
        assert prime(tmp_path / folder, tmp_path / "o") == 0
    assert first.items() < snapshot(tmp_path / "o").items()
    assert sorted(p.name for p in (tmp_path / "o").glob("*prior*")) == [
        "x_2_logo_prior.png",
        "x_logo_prior.png",
    ]


@pytest.mark.parametrize("out", [".", "primed"])
@pytest.mark.parametrize("command", [["prime", "--rules", "logo_texture"], ["export"]])
def test_results_are_not_read_back_in(tmp_path, command, out):
    put(tmp_path / "x.png", PHOTOS[0][0])
    put(tmp_path / "x_logo_prior.png", PHOTOS[1][0])  # the user's, whatever its name
    states = [snapshot(tmp_path)]
    for _ in range(2):
        assert main([*command, str(tmp_path), "--out", str(tmp_path / out)]) == 0
        states.append(snapshot(tmp_path))
    assert states[0].items() < states[1].items() == states[2].items()


def test_results_are_not_read_back_in_through_the_shells_wildcard(tmp_path):
    put(tmp_path / "x.png", PHOTOS[0][0])
    for _ in range(2):
        photos = map(str, sorted(tmp_path.glob("*.png")))
        assert main(["prime", *photos, "--rules", "logo_texture", "--out", str(tmp_path)]) == 0
    assert len(snapshot(tmp_path)) == 4


def test_exported_frames_can_be_primed_in_place_and_are_never_replaced(tmp_path, capsys):
    export = ["export", str(put(tmp_path / "x.png", PHOTOS[0][0])), "--out", str(tmp_path / "o")]
    assert main(export) == prime(tmp_path / "o", tmp_path / "o") == 0
    assert len(before := snapshot(tmp_path / "o")) == 4
    put(tmp_path / "x.png", PHOTOS[1][0])
    assert main(export) == 1
    assert "labels may refer" in capsys.readouterr().err and snapshot(tmp_path / "o") == before


def test_a_full_disk_leaves_whole_files_names_the_path_and_lets_the_rerun_finish(tmp_path, capsys):
    put(tmp_path / "in/0.png", np.zeros((16, 16, 3), np.uint8))
    put(tmp_path / "in/1.png", PHOTOS[0][0])
    export = ["export", str(tmp_path / "in"), "--out", str(tmp_path / "o")]
    rules = put(tmp_path / "r.yaml", TEXT)
    with room_for(2000):
        assert main(export) == 1
        with pytest.raises(OutputError, match=r"r\.yaml cannot be written"):
            rules_file.save(replace(RULES, grid=48), rules)
    assert f"{tmp_path}/o/1.jpg cannot be written" in capsys.readouterr().err
    assert ([path.name for path in (tmp_path / "o").iterdir()], rules.read_text()) == (["0.jpg"], TEXT)
    assert main(export) == 0
    assert sorted(path.name for path in (tmp_path / "o").iterdir()) == ["0.jpg", "1.jpg"]


def test_a_file_that_changed_since_it_was_read_is_not_revised(tmp_path):
    with pytest.raises(OutputError, match="another program"):
        files.revise(put(tmp_path / "r.yaml", "theirs"), b"as it was", b"ours")
