"""MOT and KITTI files, as tools and people save them."""

import numpy as np
import pytest
from synthetic import put

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.evaluation.video.clip import Clip
from ctx_priming_ros.io.labels.tracking import SequenceLabels
from ctx_priming_ros.io.shapes import EVERY_CLASS

ROWS = "1,1,297,162,158.5,131,1,1,1.0\n2,1,10,20,30,40,0,7,0.5\n"
SPELLINGS = {
    "spaces": ROWS.replace(",", "  "),
    "tabs": ROWS.replace(",", "\t"),
    "commas and spaces": ROWS.replace(",", ", "),
    "commas and tabs": ROWS.replace(",", ",\t"),
    "semicolons": ROWS.replace(",", ";"),
    "decimal commas": ROWS.replace(",", ";").replace(".", ","),
    "trailing comma": ROWS.replace("\n", ",\n"),
    "quotes": "".join('"' + '","'.join(row.split(",")) + '"\n' for row in ROWS.split()),
    "title and header": f"\ufeffDrive 7\r\n\r\nFrame,Track ID,x,y,w,h,conf,class,visibility\r\n{ROWS},,,\n",
}


def shapes(path, frame):
    return [
        (s.label, s.outlines[0][::2].ravel().tolist(), s.ignore)
        for s in SequenceLabels(path).of(frame).shapes
    ]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_mot_rows_mean_the_same_however_they_are_parted(tmp_path, spelling):
    path = put(tmp_path / "gt.txt", SPELLINGS[spelling])
    assert shapes(path, 1) == [("person", [297, 162, 455.5, 293], False)]
    assert shapes(path, 2) == [("person", [10, 20, 40, 60], True)]


def test_cvats_export_has_the_classes_of_its_list(tmp_path):
    put(tmp_path / "gt/labels.txt", "car\nperson\n")
    path = put(tmp_path / "gt/gt.txt", "1,1,297,162,158,131,1,1,1.0\n1,2,1,2,3,4,1,2,1.0\n")
    assert [(label, ignore) for label, _, ignore in shapes(path, 1)] == [("car", False), ("person", False)]
    with pytest.raises(DataError, match=r"line 1.*class is 3.*from 1 to 2"):
        SequenceLabels(put(path, "1,1,1,2,3,4,1,3,1.0\n"))


@pytest.mark.parametrize(
    ("name", "names", "ending", "label"),
    [
        ("LABELS.TXT", "car\nperson", "1,1,1.0", "car"),
        ("labels.txt", "1 car\n2 person", "1,1,1.0", "car"),
        ("labels.txt", "0: background\n1: car", "1,1,1.0", "car"),
        ("labels.txt", "person\ncar", "1,2,1.0,0", "car"),
        ("labels.txt", "car", "0.9,-1,-1,-1", "car"),
        ("labels.txt", "car\nperson", "1,4.48,5.5,0", "person"),
        ("labels.txt", "car\nperson", "0,0,0,0", EVERY_CLASS),
        ("notes.txt", "", "1,0,0,0", "person"),
    ],
)
def test_other_tools_rows_and_lists_give_the_class(tmp_path, name, names, ending, label):
    put(tmp_path / name, names)
    path = put(
        tmp_path / "gt.txt", f"1,1,1,2,3,4,{ending}\n" + "2,1,1,2,3,4,1,1,0,0\n" * (label == EVERY_CLASS)
    )
    assert shapes(path, 1)[0][0] == label


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,1,1,2,3,4,1,2,1.0", r"labels\.txt beside it"),
        ("1,1,1,2,3,4,1,4,0,0", r"labels\.txt beside it"),  # VisDrone's car
        ("id,frame,x,y,w,h\n1,1,1,2,3,4", "must begin with frame"),
        ("frame,id,x1,y1,x2,y2\n1,1,1,2,3,4", "width and height"),
        ("0,1,1,2,3,4", "count from 1"),
        ("1,1,1,,3,4,1", "line 1"),
        ("", "no row"),
    ],
)
def test_rows_that_could_mean_two_things_are_refused(tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
        SequenceLabels(put(tmp_path / "gt.txt", text))


@pytest.mark.parametrize(
    ("names", "frames"),
    [
        (["000011", "000012", "000014"], [11, 12, 14]),
        (["frame_000000", "frame_000002"], [1, 3]),
        (["1403636579763555584", "1403636579813555456"], [1, 2]),
        (["a", "b"], [1, 2]),
        (["cam2_000011_left", "cam2_000013_left"], [11, 13]),
        (["000011_cam0", "000012_cam0"], [11, 12]),
        (["000011_1403636579763", "000012_1403636579813"], [11, 12]),
    ],
)
def test_a_folders_frames_get_their_labels_by_number(tmp_path, names, frames):
    put(tmp_path / "gt/gt.txt", "".join(f"{n},1,{n},5,20,30,1,1,1\n" for n in range(1, 20)))
    for name in names:
        put(tmp_path / f"img1/{name}.jpg", np.zeros((64, 64, 3), np.uint8))
    for path in (tmp_path, tmp_path / "img1"):
        assert [still.labelled.boxes_xyxy[0, 0] for still in Clip(path)] == frames
