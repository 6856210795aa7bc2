"""An inventory's files, and the command that writes them."""

import csv
import re
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace
from urllib.parse import unquote

import boards
import cv2
import numpy as np
import pytest
from synthetic import Recorder, put
from test_bag_geometry import INFO, OPTICAL, link

from ctx_priming_ros.cli.main import main
from ctx_priming_ros.reading.item import Item
from ctx_priming_ros.reading.record import Record

ITEM = Item(
    1,
    "BAKERY",
    0.9,
    "text",
    "",
    2.5,
    "",
    np.array([1, 2, 30, 12.0]),
    np.array([3, 4, 2.0]),
    np.eye(3) / 12,
    (),
    boards.wall,
)
ROUTE = np.array([[0, 0, 1.0], [10, 2, 1]])
MODELS = ["--model", f"{boards.__file__}:detect", "--reader", f"{boards.__file__}:read"]


def holding(*items, route=ROUTE):
    return SimpleNamespace(items=list(items), route=route)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.pictures, self.folder = set(), [], [], path.parent
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.pictures.append(cv2.imread(str(self.folder / unquote(dict(attributes)["src"]))))

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_and_the_csv_hold_each_item(tmp_path):
    record = Record(tmp_path / "new" / "my #1 run.html")
    record.write(holding(ITEM, replace(ITEM, id=2, text="中文 Café", position=np.full(3, np.nan))))
    first, second = rows_of(record.csv_path)
    assert [first[key] for key in ("text", "stamp", "x", "deviation", "x1")] == [
        "BAKERY",
        "2.5",
        "3.0",
        "0.5",
        "30",
    ]
    assert (second["text"], second["x"]) == ("中文 Café", "") and (
        record.path.parent / first["picture"]
    ).exists()
    page = Page(record.path)
    assert {"BAKERY", "中文 Café", "2.5 s", "3.0, 4.0, 2.0 ± 0.5 m", "unknown"} <= {*page.texts}
    assert [picture.shape for picture in page.pictures] == [
        boards.wall().shape
    ] * 2 and "polyline" in page.tags


@pytest.mark.parametrize(
    "text", ['<script>alert("x")</script>', "=1+1", "+1 555", "-50%", "@SUM(A1)", "\uff1d1", '",=1\n=2']
)
def test_text_stays_text(tmp_path, text):
    record = Record(tmp_path)
    record.write(holding(replace(ITEM, text=text, label=text, camera=text, source=text)))
    page, (row,) = Page(record.path), rows_of(record.csv_path)
    assert "script" not in page.tags and text in page.texts
    assert {row[key] for key in ("text", "label", "camera", "source")} == {
        text if text[0] in '<"' else f"'{text}"
    }


def test_no_run_replaces_another_s_files(tmp_path):
    (tmp_path / "signs.csv").write_text("mine")
    records = [Record(tmp_path / "signs.html") for _ in range(2)]
    for record, text in zip(records, ("first", "second"), strict=True):
        record.write(holding(replace(ITEM, text=text)))
    assert [rows_of(tmp_path / f"signs-{n}.csv")[0]["text"] for n in (2, 3)] == ["first", "second"]
    assert (tmp_path / "signs.csv").read_text() == "mine"


def test_a_file_that_someone_edited_stays_and_the_record_goes_on(tmp_path):
    record = Record(tmp_path)
    record.write(holding(ITEM))
    record.csv_path.write_text("my notes")
    record.write(holding(ITEM, replace(ITEM, id=2)))
    assert (tmp_path / "signs.csv").read_text() == "my notes"
    assert len(rows_of(tmp_path / "signs-2.csv")) == len(Page(record.path).pictures) == 2


def test_only_what_changed_is_written_and_a_joined_item_goes(tmp_path):
    record, picture = Record(tmp_path), boards.Counted(lambda _: boards.wall())
    item = replace(ITEM, picture=lambda: picture(ROUTE))
    for items in ([item], [item], [item, replace(ITEM, id=2)], [replace(item, joined=(2,))]):
        record.write(holding(*items, route=np.zeros((0, 3))))
    assert len(picture.shapes) == 1 and "svg" not in Page(record.path).tags
    assert [path.name for path in (tmp_path / "signs_pictures").iterdir()] == ["1.jpg"]


def test_the_command_reads_a_folder_past_a_bad_file_and_not_its_own_pictures(tmp_path, capsys):
    for index, text in enumerate(["BAKERY", "HOTEL"]):
        put(tmp_path / f"{text}.png", boards.draw(boards.wall(seed=index), text, 100, 100))
    put(tmp_path / "CUT.png", b"\x89PNG")
    for name in ("signs", "signs-2"):
        assert main(["inventory", str(tmp_path), *MODELS, "--out", str(tmp_path / "signs.html")]) == 1
        assert [(row["text"], row["source"]) for row in rows_of(tmp_path / f"{name}.csv")] == [
            ("BAKERY",) * 2,
            ("HOTEL",) * 2,
        ]
        out, err = capsys.readouterr()
        assert re.search(f"2 items in 2 frames.*{name}.html", out, re.DOTALL) and "CUT.png" in err


def test_the_command_leaves_nothing_when_it_has_no_frames(tmp_path, capsys):
    assert (
        main(["inventory", str(tmp_path / "none.mp4"), *MODELS, "--out", str(tmp_path / "signs.html")]) == 1
    )
    assert "none.mp4" in capsys.readouterr().err and not [*tmp_path.iterdir()]


def test_the_command_places_a_bag_s_signs(tmp_path):
    """A camera with a focal length of 400 slides along a wall that is 8 m before it."""
    scene, tf = boards.draw(boards.wall((1000, 480)), "HOTEL", 464, 186), "tf2_msgs/msg/TFMessage"
    with Recorder(tmp_path / "bag") as bag:
        bag.write("/front/camera_info", "sensor_msgs/msg/CameraInfo", 0, **INFO | {"d": np.zeros(5)})
        for step in range(30):
            bag.frame("/front/image_raw", step, scene[:, 10 * step : 10 * step + 640].copy())
            bag.write("/tf", tf, step, transforms=[link("odom", "camera", step, (0, -step / 5, 1), OPTICAL)])
    assert main(["inventory", str(tmp_path / "bag"), *MODELS, "--out", str(tmp_path)]) == 0
    (row,) = rows_of(tmp_path / "signs.csv")
    assert [float(row[axis]) for axis in "xyz"] == pytest.approx([8, -3.6, 1.8], abs=0.1)


@pytest.mark.parametrize(
    "allocate", [lambda: np.ones(2**50), lambda: cv2.repeat(np.ones((1, 1)), 2**24, 2**24)]
)
def test_running_out_of_memory_is_one_line(monkeypatch, capsys, allocate):
    monkeypatch.setattr("ctx_priming_ros.cli.inventory.run", lambda _: allocate())
    assert main(["inventory", "video.mp4", *MODELS]) == 1
    assert capsys.readouterr().err.startswith("error: out of memory")
