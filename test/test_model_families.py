"""Detection transformers are read as their makers read them, and look-alikes of any family are refused."""

import json

import numpy as np
import pytest
from onnx_detectors import NAMES, Builder, detector, picture

from ctx_priming_ros import PrimingError, load_model

SIDE = 320
SHARES = np.array([[[0.5, 0.25, 0.2, 0.1], [0.8, 0.6, 0.1, 0.4], [0.3, 0.3, 0.1, 0.1]]])  # centre and size
ON_WIDE_IMAGE = np.array([[320, 40, 480, 60], [600, 80, 680, 160]])  # the first two, on 800x200
ULTRALYTICS = {"task": "detect", "names": dict(enumerate(NAMES))}


def wide(bgr=(0, 0, 255)):
    return np.full((200, 800, 3), bgr, np.uint8)


def redness(op, image="images"):
    """(1, 1): the mean of the input's first channel, which padding or another order would change."""
    return op("Flatten", op("GlobalAveragePool", op("Slice", image, [0], [1], [1])))


def giving(path, table, metadata=(), side=SIDE):
    op = Builder()
    output = op("Add", np.asarray(table, float)[None], op("Mul", redness(op), 0.0))
    return op.save(path, [1, 3, side, side], [output], metadata)


def test_rt_detr_and_d_fine_get_a_stretched_image_and_its_size(tmp_path):
    op = Builder()
    corners = np.concatenate(
        [SHARES[..., :2] - SHARES[..., 2:] / 2, SHARES[..., :2] + SHARES[..., 2:] / 2], 2
    )
    size = op("Cast", op("Concat", "orig_target_sizes", "orig_target_sizes", axis=1), to=1)
    outputs = {
        "labels": op("Identity", [[2, 0, 79]]),
        "boxes": op("Mul", corners, size),
        "scores": op("Mul", [[0.9, 0.6, 0.1]], redness(op)),
    }
    path = op.save(tmp_path / "x.onnx", ["n", 3, SIDE, SIDE], outputs, sizes="orig_target_sizes")
    found = load_model(path, "coco")(wide())
    assert found.classes.tolist() == ["car", "person"]
    assert found.scores == pytest.approx([0.9, 0.6])
    assert found.boxes_xyxy == pytest.approx(ON_WIDE_IMAGE, abs=0.01)
    assert load_model(path)(wide()).classes.tolist() == ["2", "0"]


@pytest.mark.parametrize(
    "rest, head",
    [
        ([[0.9, 2], [0.6, 0], [0.1, 1]], {"head": "RTDETRDecoder"}),
        ([[0.01, 0.2, 0.9], [0.6, 0.1, 0.1], [0.1, 0.1, 0.1]], {}),
    ],
)
def test_ultralytics_rt_detr_is_read_in_its_new_and_old_forms(tmp_path, rest, head):
    found = load_model(giving(tmp_path / "x.onnx", np.hstack([SHARES[0], rest]), ULTRALYTICS | head))(wide())
    assert found.classes.tolist() == ["blue", "red"]
    assert found.boxes_xyxy == pytest.approx(ON_WIDE_IMAGE, abs=0.01)


def rf_detr(path, slots, metadata=(), masks=False):
    """A pure red image, normalised as for ImageNet, gives logits of 2 and 1, and 3 in the last slot."""
    op, logits = Builder(), np.full((1, 3, slots), -9.0)
    logits[0, [0, 1, 2], [2, 1, -1]] = 2, 1, 3
    shift = op("Sub", redness(op, "input"), (1 - 0.485) / 0.229)
    outputs = {"dets": op("Identity", SHARES), "labels": op("Add", logits, shift)}
    if masks:
        outputs["masks"] = op("Identity", np.tile(np.repeat([5.0, -5.0], 40), (1, 3, 80, 1)))
    return op.save(path, [1, 3, SIDE, SIDE], outputs, metadata, name="input")


def test_rf_detr_takes_its_names_from_its_metadata_and_leaves_out_the_background(tmp_path):
    stated = {"rfdetr_inference": json.dumps({"class_id_to_name": dict(enumerate(NAMES))})}
    found = load_model(rf_detr(tmp_path / "x.onnx", 4, stated, masks=True))(wide())
    assert found.classes.tolist() == ["blue", "green"]
    assert found.scores == pytest.approx([0.8808, 0.7311], abs=0.001)
    assert found.boxes_xyxy == pytest.approx(ON_WIDE_IMAGE, abs=0.01)
    assert found.masks.sum((1, 2)) == pytest.approx([80 * 20, 0], abs=40)
    with pytest.raises(PrimingError, match="metadata"):
        load_model(rf_detr(tmp_path / "x.onnx", 4, {"rfdetr_inference": '{"means": [1]}'}))


def test_rf_detrs_91_slots_are_cocos_ids(tmp_path):
    found = load_model(rf_detr(tmp_path / "x.onnx", 91))(wide())
    assert found.classes.tolist() == ["toothbrush", "bicycle", "person"]


def cells(per_cell=1, strides=(8, 16, 32)):
    """A box of 20 pixels round each cell's centre, as a centre and a size."""
    grids = [(np.indices((SIDE // s,) * 2)[::-1].reshape(2, -1).T + 0.5) * s for s in strides]
    centres = np.vstack([grid for grid in grids for _ in range(per_cell)])
    return np.hstack([centres, np.full_like(centres, 20)])


def beside(boxes, *columns):
    return np.column_stack([boxes, *(np.broadcast_to(column, len(boxes)) for column in columns)])


V8, V5 = cells(), cells(3)
CORNERS = np.hstack([V8[:, :2] - 10, V8[:, :2] + 10])
LOOK_ALIKES = {
    "v5 with a face's landmarks": (beside(V5, 0.01, *np.tile(V5[:, :2].T, (5, 1)), 0.9), "scores run"),
    "a pose model": (
        beside(V8, 0.01, *np.tile([V8[:, 0], V8[:, 1], V8[:, 0] / SIDE], (17, 1))).T,
        "scores run",
    ),
    "a rotated box's angle": (beside(V8, 0.001, 0.001, 0.7).T, "most cells"),
    "v8 with objectness": (beside(V8, 1, 0.001, 0.001).T, "most cells"),
    "v8 with logits": (beside(V8, -7, -6).T, "scores run"),
    "v8 in shares": (beside(V8 / SIDE, 0.001, 0.001).T, "not in pixels"),
    "v5 in shares": (beside(V5 / SIDE, 0.001, 0.5), "not in pixels"),
    "v8 with corners": (beside(CORNERS, 0.001, 0.001).T, "a centre and a size"),
    "v8 with y first": (beside(V8[:, [1, 0, 3, 2]], 0.001, 0.001).T, "a centre and a size"),
    "v8 transposed": (beside(V8, 0.001, 0.001, 0.001), "no objectness"),
    "YOLOv6": (beside(V8, 1, 0.02, 0.02), "no objectness"),
    "YOLOX in shares": (beside(V8 / SIDE, 0.001, 0.5), "neither pixels nor offsets"),
    "NanoDet-Plus": (beside(np.full((2125, 80), 0.01), *np.linspace(-2, 2, 32)), "scores run"),
    "rows in shares": (beside(CORNERS[900:1200] / SIDE, 0.3, 1), "a box in pixels"),
    "rows of a centre and a size": (beside(V8[900:1200], 0.3, 1), "two corners"),
    "rows with the class first": (np.array([[1, 0.9, 20, 30, 60, 80]]), "scores run"),
    "v8 quantised whole": (beside(V8 // 2.5 * 2.5, 0, 0).T, "quantised"),
    "rows quantised whole": (beside(CORNERS[:300] // 2.5 * 2.5, 0, 0), "quantised"),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_is_refused_with_the_cause(tmp_path, name):
    table, cause = LOOK_ALIKES[name]
    with pytest.raises(PrimingError, match=cause):
        load_model(giving(tmp_path / "x.onnx", table))


def test_the_tables_that_the_look_alikes_copy_are_accepted(tmp_path):
    tables = (
        beside(V8, 0.001, 0.001).T,
        beside(V5, 0.001, 0.5),
        beside(V8, 0.001, 0.5),
        beside(CORNERS[:9], 0.3, 1),
    )
    families = [load_model(giving(tmp_path / "x.onnx", table)).family for table in tables]
    assert families == ["Ultralytics v8 or later", "Ultralytics v5", "YOLOX", "Ultralytics with NMS built in"]


@pytest.mark.parametrize(
    "row", [[1, 0.9, 20, 30, 60, 80], [0.1, 0.1, 0.4, 0.4, 0.9, 1], [90, 90, 20, 20, 0.9, 1]]
)
def test_a_look_alike_that_finds_nothing_in_the_trial_fails_at_its_first_object(tmp_path, row):
    op = Builder()
    table = op("Mul", np.array([[row]], float), op("Floor", op("Add", redness(op), 0.01)))
    model = load_model(op.save(tmp_path / "x.onnx", [1, 3, SIDE, SIDE], [table]))
    with pytest.raises(PrimingError, match=r"x\.onnx: its output has the shape of"):
        model(np.full((SIDE, SIDE, 3), 255, np.uint8))


@pytest.mark.parametrize("rows", [slice(None), slice(4, None)], ids=["all", "scores"])
def test_an_output_that_turns_nan_is_no_clear_view(tmp_path, rows):
    op, table = Builder(), beside(V8, 0.001).T[None]
    floors = np.ones((1, 5, 1))
    floors[0, rows] = -0.1
    spoilt = op("Mul", op("Sqrt", op("Add", redness(op), floors)), 0.0)  # NaN for a black image
    model = load_model(op.save(tmp_path / "x.onnx", [1, 3, SIDE, SIDE], [op("Add", table, spoilt)]))
    assert len(model(np.full((SIDE, SIDE, 3), 255, np.uint8))) == 0
    with pytest.raises(PrimingError, match="NaN"):
        model(np.zeros((SIDE, SIDE, 3), np.uint8))


@pytest.mark.parametrize("size", [(128, 96), (32, 32), (1, 1), (640, 20)])
def test_a_head_that_picks_300_cells_works_on_an_image_with_fewer(tmp_path, size):
    model = load_model(detector(tmp_path / "x.onnx", "end2end", None, picked=300))
    image, boxes = picture(size, [("red", 0, 0)] if min(size) >= 32 else [])
    assert model(image).boxes_xyxy.round().tolist() == boxes.tolist()


def test_classes_of_one_name_suppress_each_other_after_a_models_own_nms(tmp_path):
    rows = [
        [10, 10, 90, 90, 0.9, 0],
        [11, 10, 90, 91, 0.8, 1],
        [10, 11, 91, 90, 0.7, 2],
        [99, 0, 150, 50, 0.6, 1],
    ]
    path, image = giving(tmp_path / "x.onnx", rows, ULTRALYTICS), np.zeros((SIDE, SIDE, 3), np.uint8)
    assert len(load_model(path)(image)) == 4
    found = load_model(path, "green=red")(image)
    assert (found.classes.tolist(), found.data["class_id"].tolist()) == (["red", "blue", "red"], [0, 2, 1])
