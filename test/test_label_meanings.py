"""Labels as tools really export them: each is read as it was meant, or the doubt is named."""

import base64
import logging
import shutil

import cv2
import numpy as np
import pytest
import synthetic
from synthetic import put, toy_photos
from test_labels import boxes_of, coco, scenes_of

from ctx_priming_ros.cli.main import main
from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io.inputs import DataOptions, open_data

IMAGE = np.full((100, 200, 3), 90, np.uint8)
ROW, BOX = ".5 .5 .1 .2", [90, 40, 110, 60]
OTHER_ROW, OTHER = ".1 .2 .1 .2", [10, 10, 30, 30]
UPRIGHT = [95, 10, 105, 90]  # 60,45 to 140,55, turned by a right angle


def lay(folder, files):
    for name, content in files.items():
        put(folder / name, content)
    return folder


def painted(boxes, channels=()):
    mask = np.zeros((100, 200, *channels), np.uint8)
    for (x0, y0, x1, y1), value in boxes:
        mask[y0:y1, x0:x1] = value
    return mask


def voc(*objects):
    return f"<annotation>{''.join(f'<object><name>valve</name>{o}</object>' for o in objects)}</annotation>"


def bndbox(x0, y0, x1, y1):
    return f"<bndbox><xmin>{x0 + 1}</xmin><ymin>{y0 + 1}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox>"


@pytest.fixture(autouse=True)
def said(caplog):
    caplog.set_level(logging.INFO, "ctx_priming_ros")
    return caplog


@pytest.mark.parametrize("names", ["classes.txt", "labels/classes.txt", "data.yaml", "obj.names"])
def test_each_folder_follows_its_own_names(tmp_path, names):
    for folder, order in [("a", ["valve", "pipe"]), ("b", ["pipe", "valve"])]:
        text = f"train: images\nnames: {order}" if names == "data.yaml" else "\n".join(order)
        lay(
            tmp_path / folder, {names: text, "images/1.png": IMAGE, "labels/1.txt": f"0 {ROW}\n1 {OTHER_ROW}"}
        )
    assert boxes_of(tmp_path) == [[BOX], [OTHER]]


def test_a_folder_that_lacks_the_class_or_a_list_is_named(tmp_path, said):
    for folder, names in [("a", "valve"), ("b", "pipe")]:
        lay(tmp_path / folder, {"classes.txt": names, "1.png": IMAGE, "1.txt": f"0 {ROW}"})
    assert boxes_of(tmp_path) == [[BOX], []] and "b/classes.txt has no class 'valve'" in said.text
    (tmp_path / "b/classes.txt").unlink()
    assert boxes_of(tmp_path) == [[BOX], [BOX]] and "b has no list of names, and follows" in said.text


@pytest.mark.parametrize(("name", "cure"), [("export.zip", "unpack it"), ("drive.mp4", "--model")])
def test_data_that_holds_no_labels_is_named_with_the_cure(tmp_path, name, cure):
    with pytest.raises(DataError, match=cure):
        boxes_of(put(tmp_path / name, b"PK"))


def test_each_folder_of_masks_follows_its_own_names(tmp_path):
    for folder, order in [("a", "valve\npipe"), ("b", "pipe\nvalve")]:
        mask = painted([(BOX, 1), (OTHER, 2)])
        lay(tmp_path / folder, {"classes.txt": f"none\n{order}", "images/1.png": IMAGE, "masks/1.png": mask})
    assert boxes_of(tmp_path) == [[BOX], [OTHER]]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a/classes.txt": "valve\npipe", "b/classes.txt": "pipe\nvalve"}, "could follow"),
        ({"data.yaml": "names: [pipe, valve]", "c/classes.txt": "valve\npipe"}, "different ids"),
        ({"data.yaml": "nc: 3\nnames: [valve, pipe tap]"}, "`nc` is 3"),
        ({"data.yaml": "names: [valve\ntrain: c"}, r"data\.yaml"),
        ({"data.yaml": "names: [valve]\ntrain: gone/images\nval: c"}, "gone/images does not exist"),
        ({"data.yaml": "names: [valve]\ntrain: [c, batch2/c]"}, "batch2/c does not exist"),
        ({"data.yaml": "names: [valve]\ntrain: /old/train/c"}, "train/c does not exist"),
        ({"data.yaml": "names: [valve]\ntrain: list.txt", "list.txt": "c/9.png"}, r"c/9\.png does not exist"),
    ],
)
def test_names_or_splits_in_doubt_stop_the_training(tmp_path, files, cause):
    with pytest.raises(DataError, match=cause):
        boxes_of(lay(tmp_path, {"c/1.png": IMAGE, "c/1.txt": f"0 {ROW}", **files}))


@pytest.mark.parametrize("key", ["val", "valid", "validation", "Validation"])
def test_every_split_of_data_yaml_is_read_or_named(tmp_path, key, said):
    for folder in "abc":
        lay(tmp_path, {f"images/{folder}/1.png": IMAGE, f"labels/{folder}/1.txt": f"0 {ROW}"})
    put(tmp_path / "data.yaml", f"train: images/a\n{key}: images/b\ntest: images/gone\nnames: [valve]")
    dataset = open_data([tmp_path], ["valve"], DataOptions(), training=False)
    assert [(e.group, e.split) for e in dataset.examples] == [("images/a", "train"), ("images/b", "val")]
    assert "images/gone does not exist" in said.text and "images/c/1.png" in said.text


@pytest.mark.parametrize(
    ("layout", "data"),
    [
        ("{kind}/{split}", "images/test"),
        ("{kind}/{split}", "labels/test"),
        ("{split}/{kind}", "test"),
        ("{split}/{kind}", "test/images"),
        ("{split}/{kind}", "test/labels"),
    ],
)
def test_one_split_may_be_given_by_its_folder(tmp_path, layout, data):
    for split, row in [("train", ROW), ("test", OTHER_ROW)]:
        put(tmp_path / layout.format(kind="images", split=split) / "1.png", IMAGE)
        put(tmp_path / layout.format(kind="labels", split=split) / "1.txt", f"1 {row}")
    put(tmp_path / "data.yaml", f"train: {layout.format(kind='images', split='train')}\nnames: [pipe, valve]")
    assert boxes_of(tmp_path / data) == [[OTHER]]


@pytest.mark.parametrize(
    ("write", "photos"),
    [
        (synthetic.write_coco, "images"),
        (synthetic.write_voc, "JPEGImages"),
        (synthetic.write_masks, "images"),
    ],
)
def test_any_format_may_be_given_by_its_photos(tmp_path, write, photos):
    write(tmp_path, drawn := toy_photos(2))
    assert boxes_of(tmp_path / photos) == [boxes["valve"] for _, boxes in drawn]


@pytest.mark.parametrize(
    ("config", "target"),
    [("train: [images/a.jpg]\nnames: [x, valve]", "valve"), ("train: images/a.jpg\nnc: 2", "1")],
)
def test_data_yaml_may_list_photos_and_leave_classes_unnamed(tmp_path, config, target):
    for stem in "ab":
        lay(tmp_path, {f"images/{stem}.jpg": IMAGE, f"labels/{stem}.txt": f"1 {ROW}", "data.yaml": config})
    assert boxes_of(tmp_path, target) == [[BOX]]


SQUARE = ".45 .4 .55 .4 .55 .6 .45 .6"


@pytest.mark.parametrize(
    ("rows", "boxes", "remark"),
    [
        ([f"{ROW} .91 1"], [BOX], "a score and a track"),
        ([f"{ROW} .91 1", f"{OTHER_ROW} .8 27"], [OTHER, BOX], "a score and a track"),
        ([f"{ROW} 3", f"{OTHER_ROW} 1"], [OTHER, BOX], "a track"),
        ([f"{ROW} .91"], [BOX], "a score"),
        ([f"{SQUARE} .91 2", ".05 .1 .15 .1 .15 .3 .9 1"], [OTHER, BOX], "a score and a track"),
        ([f"{SQUARE} .91"], [BOX], "a score"),
        ([f"{ROW} .48 .45 2 0 0 0 .52 .55 1"], [BOX], "keypoints"),
        ([".5 .5 .1 .2 .91 1", SQUARE], [[20, 20, 182, 100], BOX], ""),
        ([".5 .5 .1 .2 .91 .9"], [[20, 20, 182, 90]], ""),
    ],
)
def test_the_further_columns_of_yolo_rows(tmp_path, rows, boxes, remark, said):
    lay(tmp_path, {"a.png": IMAGE, "a.txt": "\n".join(f"0 {row}" for row in rows)})
    assert boxes_of(tmp_path, "0") == [boxes]
    assert f"rows end in {remark}," in said.text if remark else not said.text


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([f"{ROW} .91 1.0"], "could be a triangle"),
        ([f"{ROW} .91 1", f"{ROW} .9 5", SQUARE], "could be a triangle"),
        ([f"{ROW} .48 .45 .52 .55"], "kpt_shape"),
        ([f"{ROW} -0.7"], "rotated box"),
    ],
)
def test_a_yolo_row_that_could_be_two_things_is_refused(tmp_path, rows, cause):
    with pytest.raises(DataError, match=rf"a\.txt, line 1.*{cause}"):
        boxes_of(lay(tmp_path, {"a.png": IMAGE, "a.txt": "\n".join(f"0 {row}" for row in rows)}), "0")


def test_stated_keypoints_are_not_a_polygon(tmp_path):
    config = "names: [valve]\nkpt_shape: [2, 2]"
    assert boxes_of(
        lay(tmp_path, {"a.png": IMAGE, "a.txt": f"0 {ROW} .1 .1 .9 .9", "data.yaml": config})
    ) == [[BOX]]


def test_a_label_whose_photo_is_gone_is_named_and_fits_no_other(tmp_path, said):
    lay(tmp_path, {f"images/{name}.png": IMAGE for name in ("front/1", "rear/2")})
    lay(tmp_path, {"labels/front/1.png.txt": f"0 {ROW}", "labels/front/2.txt": f"0 {OTHER_ROW}"})
    assert boxes_of(tmp_path, "0") == [[BOX]]
    assert "1 labels have no photo" in said.text and "front/2.txt" in said.text and "rear/2.png" in said.text


def test_formats_may_be_mixed_unless_one_lacks_the_class(tmp_path, said):
    lay(tmp_path, {"1.png": IMAGE, "2.png": IMAGE, "1.txt": f"0 {ROW}", "2.xml": voc(bndbox(*OTHER))})
    assert boxes_of(tmp_path) == [[OTHER]] and "YOLO labels have no class 'valve'" in said.text
    put(tmp_path / "classes.txt", "valve")
    assert boxes_of(tmp_path) == [[BOX], [OTHER]]


@pytest.mark.parametrize(
    "annotations", [{}, {"Annotations/a.xml": voc()}, {"labelmap.txt": "background:::\nvalve:::\npipe:::"}]
)
def test_cvats_class_masks_are_read_and_its_object_masks_are_not(tmp_path, annotations):
    red, green = (0, 0, 128), (0, 128, 0)
    files = {
        "JPEGImages/a.jpg": IMAGE,
        "labelmap.txt": "# label:color_rgb\nbackground:0,0,0::\nvalve:128,0,0::\npipe:0,128,0::",
        "SegmentationClass/a.png": painted([(BOX, red), (OTHER, green)], [3]),
        "SegmentationObject/a.png": painted([(BOX, green), (OTHER, red)], [3]),
    }
    assert boxes_of(lay(tmp_path, files | annotations)) == [[BOX]]
    with pytest.raises(DataError, match="number the objects"):
        boxes_of(tmp_path / "SegmentationObject")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"labels/a.png": painted([])}, "two masks"),
        ({"labelmap.txt": "valve:1,1,1\npipe:1,1,1"}, "colour of valve"),
        ({"a.txt": f"0 {ROW}"}, "no class 'valve'"),
    ],
)
def test_masks_in_doubt_are_not_taken_for_the_target(tmp_path, files, cause):
    with pytest.raises(DataError, match=cause):
        boxes_of(lay(tmp_path, {"a.jpg": IMAGE, "masks/a.png": painted([(BOX, 1)]), **files}))


@pytest.mark.parametrize(
    "labels",
    [
        {"Annotations/a.xml": voc(bndbox(*BOX)), "AnnotationsVisualization/a.jpg": IMAGE},
        {
            "SegmentationClass/a.png": painted([(BOX, 1)]),
            "SegmentationClassVisualization/a.jpg": IMAGE,
            "SegmentationObject/a.png": painted([(OTHER, 1)]),
        },
    ],
)
@pytest.mark.parametrize(
    "names", [{"class_names.txt": "_background_\nvalve"}, {"labels.txt": "__ignore__\n_background_\nvalve"}]
)
def test_labelmes_own_voc_export(tmp_path, labels, names):
    assert boxes_of(lay(tmp_path, {"JPEGImages/a.jpg": IMAGE} | labels | names)) == [[BOX]]


def cvat(shapes):
    return f'<annotations><image name="a.png" width="200" height="100">{shapes}</image></annotations>'


def studio(*values, image="/data/upload/3/0a1b2c3d-a.png"):
    results = [{"original_width": 200, "original_height": 100, "value": value} for value in values]
    stale = {"was_cancelled": True, "result": []}
    return [{"data": {"image": image}, "annotations": [{"result": results}, stale]}]


def labelme(*shapes):
    return {
        "shapes": [{"label": "valve", "group_id": group, "points": [b[:2], b[2:]]} for b, group in shapes]
    }


def coco_file(*entries):
    annotations = [{"image_id": 1, "category_id": 1, **entry} for entry in entries]
    categories = [{"id": 1, "name": "valve"}]
    return {"images": [{"id": 1, "file_name": "a.png"}], "annotations": annotations, "categories": categories}


def runs(box):
    edges = np.flatnonzero(np.diff(painted([(box, 1)]).T.ravel())) + 1
    return {"size": [100, 200], "counts": np.diff([0, *edges, 20000]).tolist()}


def brush(box):
    """Label Studio's bits: 32 for the count, the widths of a value and of four kinds of length, then runs."""
    values = painted([(box, 255)], [4]).ravel()
    starts = [0, *np.flatnonzero(np.diff(values)) + 1]
    bits = f"{len(values):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    for start, end in zip(starts, [*starts[1:], len(values)], strict=True):
        bits += f"111{end - start - 1:016b}{values[start]:08b}"
    return np.packbits(list(map(int, bits))).tolist()


VALVE = {"rectanglelabels": ["valve"]}
RECTANGLE = {"x": 45, "y": 40, "width": 10, "height": 20, **VALVE}
TURNED = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
CORNERS = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in [(90, 40), (110, 40), (100, 60)])
CVAT_BOX = '<box label="valve" xtl="{}" ytl="{}" xbr="{}" ybr="{}" {}/>'.format


@pytest.mark.parametrize(
    ("content", "boxes"),
    [
        (coco_file({"bbox": [60, 45, 80, 10], "attributes": {"rotation": 90}}), [UPRIGHT]),
        (coco_file({"segmentation": runs(BOX), "iscrowd": 1}), [BOX]),
        (
            coco_file(
                {"segmentation": runs(BOX), "iscrowd": 1, "attributes": {"occluded": False}},
                {"bbox": [10, 10, 20, 20]},
            ),
            [OTHER, BOX],
        ),
        (coco_file({"segmentation": runs(BOX), "iscrowd": 1}, {"bbox": [10, 10, 20, 20]}), [OTHER]),
        (labelme((BOX, 0), (OTHER, 0)), [[10, 10, 110, 60]]),
        (labelme((BOX, None), (OTHER, None)), [OTHER, BOX]),
        (labelme((BOX, 1), (OTHER, 2)), [OTHER, BOX]),
        (voc(bndbox(60, 45, 140, 55) + TURNED), [UPRIGHT]),
        (
            voc("<robndbox><cx>100</cx><cy>50</cy><w>80</w><h>10</h><angle>1.5708</angle></robndbox>"),
            [UPRIGHT],
        ),
        (voc(f"<polygon>{CORNERS}</polygon>", bndbox(*OTHER) + "<deleted>1</deleted>"), [BOX]),
        (cvat(CVAT_BOX(60, 45, 140, 55, 'rotation="90"') + '<tag label="day"/>'), [UPRIGHT]),
        (cvat('<ellipse label="valve" cx="100" cy="50" rx="40" ry="5" rotation="90"/>'), [UPRIGHT]),
        (cvat('<polygon label="valve" points="90,40;110,40;100,60"/>'), [BOX]),
        (
            cvat('<mask label="valve" rle="1, 2, 1, 1, 3" left="9" top="5" width="4" height="2"/>'),
            [[9, 5, 12, 7]],
        ),
        (
            cvat(
                CVAT_BOX(*BOX, 'group_id="1"')
                + '<mask label="valve" group_id="1" rle="0, 1" left="9" top="5" width="1" height="1"/>'
            ),
            [[9, 5, 111, 61]],
        ),
        (studio(RECTANGLE), [BOX]),
        (studio(RECTANGLE, image="/data/local-files/?d=my%20set/a.png"), [BOX]),
        (studio(RECTANGLE, image="https://example.org/set/a.png?signed=1"), [BOX]),
        (studio({"x": 52.5, "y": 10, "width": 40, "height": 10, "rotation": 90, **VALVE}), [UPRIGHT]),
        (studio({"points": [[45, 40], [55, 40], [50, 60]], "polygonlabels": ["valve"]}), [BOX]),
        (studio({"x": 50, "y": 50, "radiusX": 5, "radiusY": 10, "ellipselabels": ["valve"]}), [BOX]),
        (studio({"rle": brush(BOX), "brushlabels": ["valve"]}, {"x": 1, "y": 1, "width": 1}), [BOX]),
        (
            [
                {
                    "image": "a.png",
                    "annotation_id": 1,
                    "label": [RECTANGLE | {"original_width": 200, "original_height": 100}],
                }
            ],
            [BOX],
        ),
    ],
    ids=lambda value: "",
)
def test_each_tools_shapes(tmp_path, content, boxes):
    lay(tmp_path, {"a.png": IMAGE, "a.xml" if isinstance(content, str) else "a.json": content})
    assert boxes_of(tmp_path) == [boxes]


def test_a_rotation_is_clockwise(tmp_path):
    put(tmp_path / "a.png", IMAGE)
    coco(tmp_path, [{"bbox": [60, 45, 80, 10], "attributes": {"rotation": 45}}], size=(200, 100))
    mask = cv2.resize(scenes_of(tmp_path)[0][0].truth["valve"].mask, (200, 100))
    assert (mask[70, 120], mask[30, 120]) == (255, 0)


def test_cvats_tracks_label_the_frames_that_it_saved(tmp_path):
    boxes = CVAT_BOX(*BOX, 'frame="1" outside="0"') + CVAT_BOX(*BOX, 'frame="2" outside="1"')
    meta = "<meta><task><start_frame>0</start_frame><stop_frame>2</stop_frame></task></meta>"
    put(
        tmp_path / "annotations.xml", f'<annotations>{meta}<track label="valve">{boxes}</track></annotations>'
    )
    lay(tmp_path, {f"images/frame_{number:06d}.PNG": IMAGE for number in range(4)})
    assert boxes_of(tmp_path) == [[], [BOX], []]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (coco_file({"bbox": [10, 10, 20, 20], "iscrowd": 1}), "iscrowd"),
        (coco_file({"bbox": [0.45, 0.4, 0.1, 0.2]}), "must be pixels"),
        (coco_file({"bbox": [450, 400, 100, 200]}), "off the image"),
        (coco_file({"bbox": [10, 10, 30, 30], "bbox_mode": 0}), "width and height"),
        (coco_file() | {"images": [{"id": 1, "file_name": "a.png", "width": 1e300, "height": 1}]}, "size"),
        (coco_file() | {"images": [{"id": 1, "file_name": name} for name in ("a.png", "b.png")]}, "the id 1"),
    ],
)
def test_coco_labels_that_would_teach_nothing_true_are_refused(tmp_path, document, cause):
    with pytest.raises(DataError, match=cause):
        boxes_of(lay(tmp_path, {"a.png": IMAGE, "c.json": document}))


def test_results_that_count_their_classes_from_one_are_refused(tmp_path):
    results = [{"image_id": "a", "category_id": n, "bbox": [1, 1, 9, 9], "score": 0.9} for n in (1, 2)]
    lay(tmp_path, {"a.png": IMAGE, "a.txt": f"1 {ROW}", "classes.txt": "pipe\nvalve", "r.json": results})
    with pytest.raises(DataError, match="count from 1"):
        boxes_of(tmp_path, detections=str(tmp_path / "r.json"))


def test_train_says_what_it_read_and_draws_it(tmp_path, capsys, said, monkeypatch):
    monkeypatch.chdir(tmp_path)
    synthetic.write_yolo(tmp_path / "set", photos := toy_photos(3))
    synthetic.write_masks(tmp_path / "more", photos[:1])
    shutil.copytree("set/images/train", "set/images/test")
    shutil.copytree("set/labels/train", "set/labels/test")
    put(tmp_path / "set/labels/train/2.txt", "")
    for _ in range(2):  # the pictures are not photos to the second run
        assert (
            main(["train", "set", "more", "--target", "valve", "--out", "r.yaml", "--draw", "more/seen"]) == 1
        )
        assert capsys.readouterr().out.splitlines() == [
            "Read 4 photos, 1 of them with no object",
            "  YOLO labels for 3 photos in set/images/train",
            "  mask labels for 1 photos in more/images",
            "  valve: 3 objects in 3 photos",
            "  pipe: 3 objects in 3 photos",
            "Drew the labels of 4 photos into more/seen",
        ]
    assert "3 photos of the test split are left out" in said.text and "have no labels" not in said.text
    image, boxes = photos[0]
    x0, y0, x1, y1 = boxes["valve"][0]
    changed = cv2.absdiff(cv2.imread("more/seen/images_train_0.png_labels.jpg"), image).max(2) > 20
    assert changed[y0:y1, x0:x1].mean() > 0.8 and not changed[y1 + 10 :].any()


def base64_png(mask):
    return base64.b64encode(cv2.imencode(".png", mask)[1]).decode()


def labelme_shape(**fields):
    return {"imageWidth": 200, "imageHeight": 100, "shapes": [{"label": "valve", **fields}]}


def annotated_twice(**flags):
    tasks = studio(RECTANGLE)
    tasks[0]["annotations"] = [tasks[0]["annotations"][0] | flags, {"result": [], "updated_at": "2025"}]
    return tasks


SOFT = cv2.blur(painted([(BOX, 255)]), (3, 3))
ON_GLASS = np.dstack([np.zeros((100, 200, 3), np.uint8), painted([(BOX, 255)])])
PATCH = {
    "shape_type": "mask",
    "points": [[90, 40], [109, 59]],
    "mask": base64_png(np.ones((20, 20), np.uint8)),
}


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": labelme_shape(shape_type="circle", points=[[100, 50], [106, 58]])},
        {"a.json": labelme_shape(**PATCH)},
        {"a_mask.png": SOFT},
        {"a_mask.png": ON_GLASS},
        {
            "a_mask.png": painted([(BOX, 1), (OTHER, 2)]),
            "_classes.csv": "Pixel Value, Class\n0, no\n1, valve\n2, x",
        },
        {"p.json": annotated_twice(ground_truth=True)},
        {"a.xml": voc(bndbox(*BOX)), "__MACOSX/a.xml": b"\0", "._a.xml": b"\0"},
    ],
    ids=range(7),
)
def test_further_ways_to_label_one_box(tmp_path, files):
    assert boxes_of(lay(tmp_path, {"a.jpg": IMAGE, **files})) == [[BOX]]


@pytest.mark.parametrize(
    "files",
    [
        {"a.xml": voc(bndbox(*BOX), bndbox(*OTHER) + "<difficult>1</difficult>")},
        {"a.json": coco_file({"bbox": [90, 40, 20, 20]}, {"bbox": [10, 10, 20, 20], "ignore": 1})},
        {
            "a.json": {
                "shapes": [
                    labelme((BOX, None))["shapes"][0],
                    labelme((OTHER, None))["shapes"][0] | {"flags": {"difficult": True}},
                ]
            }
        },
        {
            "a.xml": cvat(
                CVAT_BOX(*BOX, "")
                + CVAT_BOX(*OTHER, "")[:-2]
                + '><attribute name="ignore">true</attribute></box>'
            )
        },
        {"masks/a.png": painted([(BOX, 1), (OTHER, 255)]), "classes.txt": "background\nvalve"},
    ],
    ids=range(5),
)
def test_each_format_marks_what_is_neither_positive_nor_negative(tmp_path, files):
    truth = scenes_of(lay(tmp_path, {"a.png": IMAGE, **files}))[0][0].truth["valve"]
    ignored = cv2.resize(truth.ignored, (200, 100))
    assert (truth.boxes.tolist(), ignored[20, 20], ignored[50, 100]) == ([BOX], 255, 0)


def names_in(data, training):
    return [example.name for example in open_data([data], ["valve"], DataOptions(), training).examples]


def test_splits_come_from_image_sets_and_from_the_label_files_names(tmp_path):
    for stem, split in [("10", "train"), ("9", "train"), ("v", "val"), ("t", "test")]:
        lay(tmp_path / "voc", {f"JPEGImages/{stem}.png": IMAGE, f"Annotations/{stem}.xml": voc(bndbox(*BOX))})
        document = coco_file({"bbox": [9, 9, 9, 9]}) | {"images": [{"id": 1, "file_name": f"{stem}.png"}]}
        lay(tmp_path / "coco", {f"JPEGImages/{stem}.png": IMAGE, f"{split}_{stem}.json": document})
    lay(tmp_path / "voc/ImageSets/Main", {"train.txt": "9\n10", "val.txt": "v", "test.txt": "t"})
    for data in (tmp_path / "voc", tmp_path / "coco"):
        assert names_in(data, True) == ["JPEGImages/9.png", "JPEGImages/10.png"]
        assert names_in(data, False) == ["JPEGImages/9.png", "JPEGImages/10.png", "JPEGImages/t.png"]


def test_data_yaml_may_lead_to_photos_elsewhere(tmp_path):
    lay(tmp_path, {"far/images/a.png": IMAGE, "far/labels/a.txt": f"0 {ROW}"})
    assert boxes_of(
        put(tmp_path / "here/data.yaml", f"path: {tmp_path}/far\ntrain: images\nnames: [valve]")
    ) == [[BOX]]


def test_a_label_that_fits_two_photos_is_refused(tmp_path):
    with pytest.raises(DataError, match="fits both"):
        boxes_of(lay(tmp_path, {"a.png": IMAGE, "a.jpg": IMAGE, "a.txt": f"0 {ROW}"}), "0")


def test_results_may_name_their_classes(tmp_path):
    results = [
        {"image_id": "a", "category_id": 1, "category_name": name, "bbox": [x, 40, 20, 20], "score": 0.9}
        for name, x in [("valve", 90), ("pipe", 0)]
    ]
    assert boxes_of(
        lay(tmp_path, {"a.png": IMAGE, "r.json": results}), detections=str(tmp_path / "r.json")
    ) == [[BOX]]
