"""Small ONNX detectors in each exporter's form. They find squares of pure colour that fill a 32-pixel cell.

The classes are red, green and blue, in that order, so a swap of the channels shows.
"""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
TensorProto, helper, numpy_helper = onnx.TensorProto, onnx.helper, onnx.numpy_helper

NAMES = ("red", "green", "blue")
STRIDES = (8, 16, 32)
POINTS = np.array([[0, -16, 0.9], [-8, 8, 0.2]])  # from the centre, with their scores
ANGLE = 0.5


def picture(size, squares):
    """`squares` are (name, x, y) of the top left corners. Also gives their xyxy boxes."""
    image = np.full((size[1], size[0], 3), 114, np.uint8)
    for name, x, y in squares:
        image[y : y + 32, x : x + 32] = 255 * np.eye(3)[2 - NAMES.index(name)]
    return image, np.array([[x, y, x + 32, y + 32] for _, x, y in squares], float)


class Builder:
    def __init__(self):
        self.nodes, self.weights = [], []

    def value(self, item):
        if isinstance(item, str):
            return item
        array = np.asarray(item)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def __call__(self, operator, *inputs, outputs=1, **attributes):
        names = [f"v{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(operator, list(map(self.value, inputs)), names, **attributes))
        return names[0] if outputs == 1 else names

    def save(self, path, shape, outputs, metadata=(), name="images", opset=17, sizes=None):
        """`outputs` may map names to values. `sizes` names a second input, of the image's size."""
        if isinstance(outputs, dict):
            self.nodes += [helper.make_node("Identity", [value], [key]) for key, value in outputs.items()]
        inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        inputs += [helper.make_tensor_value_info(sizes, TensorProto.INT64, [shape[0], 2])] if sizes else []
        ports = [helper.make_empty_tensor_value_info(output) for output in outputs]
        graph = helper.make_graph(self.nodes, "test", inputs, ports, self.weights)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)])
        helper.set_model_props(model, {key: str(value) for key, value in dict(metadata).items()})
        onnx.save(onnx.shape_inference.infer_shapes(model), path)
        return path


def _cells(op, stride, form, classes, extras):
    """(1, values, cells) of one grid: a box, objectness where the form has it, the chances and the extras."""
    colours = np.zeros((classes, 3))
    colours[:3] = (2 * np.eye(3) - 1)[:classes]
    if form.startswith("yolox"):  # BGR, from 0 to 255
        colours = colours[:, ::-1] / 255
    box = [0.5, 0.5, 0, 0] if form == "yolox" else [0, 0, stride, stride]
    start = [*box, *([] if form in ("v8", "nms", "end2end") else [0.995])]
    weights = np.vstack(
        [np.zeros((len(start), 3)), colours * 0.9 * (stride == 32), np.zeros((len(extras), 3))]
    )
    kernel = np.tile(weights[..., None, None], (stride, stride)) / stride**2
    bias = np.r_[start, np.zeros(classes), extras].astype(float)
    grid = op("Conv", "images", kernel, bias, kernel_shape=[stride] * 2, strides=[stride] * 2)
    background = 0.001 if len(start) == 4 else 0.01
    floors = np.r_[[-1e4] * len(start), [background] * classes, [-1e4] * len(extras)]
    grid = op("Max", grid, floors[None, :, None, None])
    if form != "yolox":
        places = np.zeros((1, len(bias), 640 // stride, 640 // stride))
        xs = [0, *(range(len(bias) - POINTS.size, len(bias), 3) if len(extras) == POINTS.size else ())]
        for row in xs:
            places[0, [row + 1, row]] = (np.indices(places.shape[2:]) + 0.5) * stride
        grid = op("Add", grid, op("Slice", places, [0, 0, 0, 0], op("Shape", grid)))
    return op("Reshape", grid, [0, 0, -1])


def _selected(op, table, classes, task, suppress, picked):
    """(1, rows, 6 and the extras), as left by NMS or by a head that needs none."""
    rows = op("Squeeze", op("Transpose", table, perm=[0, 2, 1]), [0])
    bounds = [(0, 2), (2, 4), (4, 4 + classes), (4 + classes, 1000)]
    centres, sizes, chances, extras = (op("Slice", rows, [start], [end], [1]) for start, end in bounds)
    half = op("Div", sizes, 2.0)
    corners = op("Concat", op("Sub", centres, half), op("Add", centres, half), axis=1)
    scores, numbers = op("ReduceMax", chances, axes=[1]), op("Cast", op("ArgMax", chances, axis=1), to=1)
    boxes = [centres, sizes] if task == "obb" else [corners]
    if suppress:
        inputs = op("Unsqueeze", corners, [0]), op("Reshape", scores, [1, 1, -1])
        kept = op("Gather", op("NonMaxSuppression", *inputs, [picked], [0.7], [0.25]), 2, axis=1)
    else:
        kept = op("TopK", op("Reshape", scores, [-1]), [picked], outputs=2)[1]
    rows = op("Gather", op("Concat", *boxes, scores, numbers, extras, axis=1), kept)
    return op("Unsqueeze", op("Pad", rows, [0, 0, 5 * suppress, 0]), [0])


def detector(path, form="v8", size=(320, 192), task="detect", classes=3, names=NAMES, picked=20):
    """`form` is v5, v8, nms, end2end, yolox or yolox_decoded. A `size` of None is free, up to 640."""
    op = Builder()
    extras = {"detect": [], "segment": [1.0, -1.0], "pose": POINTS.ravel(), "obb": [ANGLE]}[task]
    grids = [_cells(op, stride, form, classes, extras) for stride in STRIDES]
    table = op("Concat", *(grid for grid in grids for _ in range(3 if form == "v5" else 1)), axis=2)
    if form in ("nms", "end2end"):
        table = _selected(op, table, classes, task, form == "nms", picked)
    elif form != "v8":
        table = op("Transpose", table, perm=[0, 2, 1])
    outputs = [table]
    if task == "segment":  # the first prototype outweighs the second in the left half of each cell
        stripes = np.ones((1, 2, 160, 160))
        stripes[0, 0] = np.tile([2.0] * 4 + [0.0] * 4, 20)
        cells = op("Conv", "images", np.zeros((2, 3, 4, 4)), kernel_shape=[4, 4], strides=[4, 4])
        outputs.append(op("Add", cells, op("Slice", stripes, [0, 0, 0, 0], op("Shape", cells))))
    metadata = {} if form.startswith("yolox") else {"stride": 32, "task": task, "kpt_shape": [2, 3]}
    if names and metadata:
        metadata["names"] = dict(enumerate(names))
    return op.save(path, [1, 3, *(size[::-1] if size else ["height", "width"])], outputs, metadata)


def plain_yolox(path):
    """Of operators that OpenCV 4 has too. It finds red squares."""
    op, grids = Builder(), []
    for stride in STRIDES:
        kernel = np.zeros((6, 3, stride, stride))
        kernel[4] = (stride == 32) * np.reshape([-1, -1, 1], (3, 1, 1)) / 16 / stride**2
        grid = op(
            "Conv",
            "images",
            kernel,
            [0.0, 0, -20, -20, -6, 6],
            kernel_shape=[stride] * 2,
            strides=[stride] * 2,
        )
        grids.append(op("Reshape", op("Sigmoid", grid), [1, 6, -1]))
    return op.save(
        path, [1, 3, 128, 256], [op("Transpose", op("Concat", *grids, axis=2), perm=[0, 2, 1])], opset=11
    )


def text_detector(path):
    """As PP-OCR's: dark pixels are the cores of words."""
    op = Builder()
    darkness = op("Conv", "x", np.full((1, 3, 1, 1), -10.0), [-15.0], kernel_shape=[1, 1])
    return op.save(path, ["n", 3, "height", "width"], [op("Sigmoid", darkness)], name="x")
