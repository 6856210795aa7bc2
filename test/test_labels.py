import io
import json
import tempfile
import unicodedata
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import synthetic
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from synthetic import put, toy_photos

from ctx_priming_ros import Primer
from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io import rules_format
from ctx_priming_ros.io.inputs import DataOptions, open_data
from ctx_priming_ros.learning import samples
from ctx_priming_ros.learning.plan import TrainOptions, make_plan
from ctx_priming_ros.learning.scenes import Needs, read_scenes
from ctx_priming_ros.learning.training import train
from ctx_priming_ros.prior.rule_set import RuleSet

PHOTOS = toy_photos(4)
IMAGE = PHOTOS[0][0]
BOX = [[80, 60, 240, 180]]
LINE = "1 0.5 0.5 0.5 0.5"
WRITERS = {
    "yolo": synthetic.write_yolo,
    "yolo polygons": partial(synthetic.write_yolo, polygons=True),
    "coco": synthetic.write_coco,
    "coco polygons": partial(synthetic.write_coco, kind="polygon"),
    "coco rle": partial(synthetic.write_coco, kind="rle"),
    "voc": synthetic.write_voc,
    "labelme": synthetic.write_labelme,
    "mask folders": synthetic.write_masks,
    "index masks": partial(synthetic.write_masks, kind="index"),
    "colour masks": partial(synthetic.write_masks, kind="colour"),
}


def scenes_of(data, target="valve", **options):
    dataset = open_data([data], [target], DataOptions(**options), training=True)
    label = dataset.find_class(target)
    with tempfile.TemporaryFile() as spool:
        return read_scenes(dataset, Primer(RuleSet(64, {}, {})), Needs([label]), spool, False), label


def boxes_of(data, target="valve", **options):
    scenes, label = scenes_of(data, target, **options)
    return [scene.truth[label].boxes.tolist() for scene in scenes]


def coco(folder, annotations, file_name="a.png", size=(320, 240)):
    image = {"id": 1, "file_name": file_name, "width": size[0], "height": size[1]}
    entries = [{"image_id": 1, "category_id": 1, **entry} for entry in annotations]
    return put(
        folder / "c.json",
        {"images": [image], "annotations": entries, "categories": [{"id": 1, "name": "valve"}]},
    )


def test_the_same_labels_give_the_same_rules_in_every_format(tmp_path):
    learned = []
    for name, write in WRITERS.items():
        write(tmp_path / name, PHOTOS)
        dataset = open_data([tmp_path / name], ["VALVE"], DataOptions(), training=True)
        options = TrainOptions(["VALVE"], ["pipe"], boxes=["pipe"], cues=["texture"], radii=[10])
        learned.append(rules_format.encode(train(dataset, make_plan(dataset, options)).rules)["targets"])
    assert learned == learned[:1] * len(WRITERS)


@pytest.mark.parametrize(
    ("format_name", "entry"),
    [
        ("yolo", "data.yaml"),
        ("coco", "annotations/instances.json"),
        ("voc", "Annotations"),
        ("index masks", "masks"),
    ],
)
def test_the_label_file_or_folder_serves_as_well_as_the_root(tmp_path, format_name, entry):
    WRITERS[format_name](tmp_path, PHOTOS)
    assert boxes_of(tmp_path / entry) == [boxes["valve"] for _, boxes in PHOTOS]


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{LINE}\r\n\r\n",
        f"# a note\n  {LINE.replace(' ', chr(9))}  ",
        LINE.replace(".", ","),
        LINE.replace(" ", ","),
        LINE.replace(" ", ", "),
        "1.0 5e-1 .5 -0.5 -0.5 0.93",
        f"{LINE}\n{LINE}",
    ],
)
def test_yolo_lines_as_people_type_them(tmp_path, text):
    put(tmp_path / "classes.txt", "\ufeffpipe\r\nValve \r\n\r\n")
    put(tmp_path / "Café front.v2.PNG", IMAGE)
    put(tmp_path / unicodedata.normalize("NFD", "café front.v2.TXT"), text)
    assert boxes_of(tmp_path) == [BOX]


@pytest.mark.parametrize(
    "config",
    [
        "names: [no, valve]",
        "names: {1: valve, 9: x}\ntrain: ../train/images",
        "path: C:\\me\\set\ntrain: train\\images\nnames:\n- a\n- valve",
    ],
)
def test_data_yaml_as_tools_write_it(tmp_path, config):
    put(tmp_path / "data.yaml", config)
    for split in ("train", "valid"):
        put(tmp_path / split / "images/a.jpg", IMAGE)
        put(tmp_path / split / "labels/a.txt", LINE if split == "train" else "")
    assert boxes_of(tmp_path) == [BOX]


def test_unlabelled_is_not_empty_and_boxes_may_cross_the_edge(tmp_path):
    for name, text in [("1", "0 0.0 1.0 0.5 0.5"), ("2", ""), ("3", None)]:
        put(tmp_path / f"{name}.png", IMAGE)
        if text is not None:
            put(tmp_path / f"{name}.txt", text)
    assert boxes_of(tmp_path, "0") == [[[0, 180, 80, 240]], []]


@pytest.mark.parametrize(
    ("size", "bbox"),
    [((320, 240), [10, 20, 30, 40]), ((240, 320), [20, 280, 40, 30]), ((640, 480), [20, 40, 60, 80])],
)
def test_labels_of_a_rotated_or_resized_photo_land_on_the_upright_one(tmp_path, size, bbox):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(IMAGE).copy()).save(file, "JPEG", exif=exif)
    put(tmp_path / "pics/a.JPG", file.getvalue())
    assert boxes_of(coco(tmp_path, [{"bbox": bbox}], "C:\\Users\\me\\pics\\a.JPG", size)) == [
        [[10, 20, 40, 60]]
    ]


def test_compressed_rle(tmp_path):
    put(tmp_path / "a.png", IMAGE[:40, :30])
    # pycocotools' encoding of rows 5 to 24 in columns 10 to 13.
    segmentation = {"size": [40, 30], "counts": "e<d0d000000kc0"}
    assert boxes_of(coco(tmp_path, [{"segmentation": segmentation}], size=(30, 40))) == [[[10, 5, 14, 25]]]


def test_crowds_are_neither_positive_nor_negative(tmp_path):
    put(tmp_path / "a.png", IMAGE)
    scenes, _ = scenes_of(
        coco(tmp_path, [{"bbox": [0, 0, 40, 40]}, {"bbox": [160, 0, 160, 240], "iscrowd": 1}])
    )
    assert scenes[0].truth["valve"].boxes.tolist() == [[0, 0, 40, 40]]
    assert (samples.draw(scenes, "valve", np.random.default_rng(0)).cell % 64).max() == 31


def test_labelmes_ignore_label_counts_for_every_class_and_an_empty_one_for_none(tmp_path):
    put(tmp_path / "a.png", IMAGE)
    corners = {"valve": [[80, 60], [240, 180]], "": [[0, 0], [9, 9]], "__ignore__": [[300, 0], [320, 240]]}
    put(tmp_path / "a.json", {"shapes": [{"label": label, "points": p} for label, p in corners.items()]})
    truth = scenes_of(tmp_path)[0][0].truth["valve"]
    assert (truth.boxes.tolist(), truth.ignored[0, [0, -1]].tolist()) == (BOX, [0, 255])


@pytest.mark.parametrize("level", [1, 255])
def test_two_tone_masks_show_the_target(tmp_path, level):
    put(tmp_path / "a.jpg", IMAGE)
    put(tmp_path / "a_mask.png", level * synthetic.mask_of(BOX))
    assert boxes_of(tmp_path, "logo zone") == [BOX]


def test_results_label_a_folder_of_bare_photos(tmp_path, caplog):
    caplog.set_level("INFO", "ctx_priming_ros")
    synthetic.write_photos(tmp_path, PHOTOS[:3])
    results = [
        {"image_id": key, "category_id": 4, "bbox": [80, 60, 160, 120], "score": s}
        for key, s in [(0, 0.9), ("1.png", 0.2)]
    ]
    assert boxes_of(tmp_path, detections=str(put(tmp_path / "results.json", results))) == [[*BOX], [], []]
    assert "lists nothing for 1 photos, such as 2.png" in caplog.text


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.txt": f"{LINE}\n1 0.5 oops 0.1 0.1"}, r"a\.txt, line 2.*oops"),
        ({"a.txt": "1 100 100 20 20"}, "not pixels"),
        ({"a.txt": "1 nan 0.5 0.1 0.1"}, "finite"),
        ({"a.txt": "5 0.5 0.5 0.1 0.1", "classes.txt": "valve"}, "class 5 is not among"),
        ({"a.txt": LINE, "classes.txt": "pipe\nvalves"}, "pipe, valves. Did you mean 'valves'"),
        ({"a.txt": LINE.encode("utf-16")}, "UTF-8"),
        ({"a.txt": LINE, "classes.txt": "pipe\nvalve", "a.png": b"junk"}, r"a\.png: cannot be read"),
        ({"a.json": '{\n"shapes": [,'}, r"a\.json.*line 2"),
        ({"a.xml": "<annotation>\n<object>"}, r"a\.xml.*line 2"),
        ({"a.xml": "<annotation><object><name>valve</name></object></annotation>"}, "object 1.*xmin"),
        ({"masks/a.png": np.uint8([[0, 1, 2]]).repeat(240, 0).repeat(107, 1)}, "several classes"),
        ({"masks/a.png": np.zeros((50, 500), np.uint8)}, "500x50 image"),
        ({}, "no YOLO, COCO"),
    ],
)
def test_a_broken_file_is_named(tmp_path, files, cause):
    for name, content in {"a.png": IMAGE, **files}.items():
        put(tmp_path / name, content)
    with pytest.raises(DataError, match=cause):
        boxes_of(tmp_path)


def result_or_clear_error(folder):
    try:
        boxes = np.reshape(boxes_of(folder)[0], (-1, 4))
    except DataError as error:
        assert folder.name in str(error)
    else:
        assert np.array_equal(boxes, boxes.clip(0, [320, 240] * 2))


@pytest.mark.parametrize(
    ("format_name", "file"),
    [
        ("yolo", "labels/train/0.txt"),
        ("yolo", "data.yaml"),
        ("voc", "Annotations/0.xml"),
        ("index masks", "masks/0.png"),
        ("yolo", "images/train/0.png"),
    ],
)
@given(st.floats(0, 1), st.binary(max_size=3) | st.sampled_from([b"-", b"e99", b"inf", b"\n", b" ", b"{"]))
def test_any_damage_gives_a_result_or_a_clear_error(format_name, file, place, junk):
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[format_name](Path(folder), PHOTOS[:1])
        data = Path(folder, file).read_bytes()
        put(Path(folder, file), data[: int(place * len(data))] + junk + data[int(place * len(data)) + 1 :])
        result_or_clear_error(Path(folder))


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key])


@pytest.mark.parametrize(
    ("format_name", "file"), [("coco polygons", "annotations/instances.json"), ("labelme", "0.json")]
)
@given(
    st.integers(0, 999), st.sampled_from([None, "", "x", -1, 1e300, float("nan"), [], {}, [[]], [1, 2], True])
)
def test_any_json_value_gives_a_result_or_a_clear_error(format_name, file, place, value):
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[format_name](Path(folder), PHOTOS[:1])
        document = json.loads(Path(folder, file).read_text())
        places = list(slots(document))
        node, key = places[place % len(places)]
        node[key] = value
        put(Path(folder, file), document)
        result_or_clear_error(Path(folder))


def test_ids_and_class_lists_as_table_tools_write_them(tmp_path):
    synthetic.write_masks(tmp_path / "masks", photos := toy_photos(1), "index")
    (tmp_path / "masks/classes.txt").unlink()
    put(tmp_path / "masks/_classes.csv", "Pixel Value;Class\n0;background\n1;pipe\n2;valve\n")
    assert boxes_of(tmp_path / "masks") == [photos[0][1]["valve"]]
    synthetic.write_coco(tmp_path / "coco", photos)
    result = {"image_id": 100.0, "category_id": 12.0, "bbox": [1, 2, 30, 40], "score": 0.9}
    options = DataOptions(detections=str(put(tmp_path / "results.json", [result])))
    (example,) = open_data([tmp_path / "coco"], ["valve"], options, training=True).examples
    assert [shape.label for shape in example.detections] == ["valve"]
