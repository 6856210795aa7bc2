"""Photos with known truth, written in every label format, and camera messages in every encoding."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from ctx_priming_ros.io.bags import typestore

CLASSES = ["pipe", "valve"]
WIDTH, HEIGHT = 320, 240


def toy_photos(count, seed=0):
    """(image, {class: xyxy boxes}): a red valve always hangs 35 pixels below a blue pipe."""
    rng, photos = np.random.default_rng(seed), []
    for _ in range(count):
        image = cv2.resize(rng.integers(60, 200, (12, 16, 1), np.uint8).repeat(3, 2), (WIDTH, HEIGHT))
        x, y = int(rng.integers(10, 250)), int(rng.integers(10, 160))
        image[y : y + 14, x : x + 60] = (200, 90, 30)
        cv2.circle(image, (x + 30, y + 50), 13, (30, 30, 220), 4)
        cv2.drawMarker(image, (x + 30, y + 50), (30, 30, 220), cv2.MARKER_STAR, 24, 2)
        photos.append(
            (image, {"pipe": [[x, y, x + 60, y + 14]], "valve": [[x + 15, y + 35, x + 45, y + 65]]})
        )
    return photos


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = cv2.imencode(path.suffix.lower(), content)[1].tobytes()
    elif isinstance(content, dict | list):
        content = json.dumps(content, indent=1)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def _objects(boxes):
    return [(name, box) for name in CLASSES for box in boxes[name]]


def write_photos(folder, photos):
    for number, (image, _) in enumerate(photos):
        put(folder / f"{number}.png", image)


def write_yolo(folder, photos, split="train", polygons=False):
    put(folder / "data.yaml", f"train: images/train\ntest: images/test\nnames: {CLASSES}\n")
    write_photos(folder / "images" / split, photos)
    for number, (_, boxes) in enumerate(photos):
        lines = []
        for name, box in _objects(boxes):
            x0, y0, x1, y1 = np.divide(box, [WIDTH, HEIGHT] * 2)
            numbers = (
                [x0, y0, x1, y0, x1, y1, x0, y1]
                if polygons
                else [(x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0]
            )
            lines.append(f"{CLASSES.index(name)} " + " ".join(f"{n:.6f}" for n in numbers))
        put(folder / "labels" / split / f"{number}.txt", "\n".join(lines) + "\n")


def mask_of(boxes):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    for x0, y0, x1, y1 in boxes:
        mask[y0:y1, x0:x1] = 1
    return mask


def write_coco(folder, photos, kind="box"):
    write_photos(folder / "images", photos)
    annotations = []
    for number, (_, boxes) in enumerate(photos):
        for name, (x0, y0, x1, y1) in _objects(boxes):
            entry = {
                "image_id": 100 + 3 * number,
                "category_id": 7 + 5 * CLASSES.index(name),
                "bbox": [x0, y0, x1 - x0, y1 - y0],
            }
            if kind == "polygon":
                entry["segmentation"] = [[x0, y0, x1, y0, x1, y1, x0, y1]]
            elif kind == "rle":
                edges = np.flatnonzero(np.diff(mask_of([[x0, y0, x1, y1]]).T.ravel())) + 1
                entry["segmentation"] = {
                    "size": [HEIGHT, WIDTH],
                    "counts": np.diff([0, *edges, WIDTH * HEIGHT]).tolist(),
                }
            annotations.append({"id": len(annotations), **entry})
    images = [
        {"id": 100 + 3 * n, "file_name": f"{n}.png", "width": WIDTH, "height": HEIGHT}
        for n in range(len(photos))
    ]
    categories = [{"id": 7 + 5 * index, "name": name} for index, name in enumerate(CLASSES)]
    put(
        folder / "annotations/instances.json",
        {"images": images, "annotations": annotations, "categories": categories},
    )


def write_voc(folder, photos):
    write_photos(folder / "JPEGImages", photos)
    for number, (_, boxes) in enumerate(photos):
        objects = "".join(
            f"<object><name>{name}</name><difficult>0</difficult>"
            f"<bndbox><xmin>{x0 + 1}</xmin><ymin>{y0 + 1}</ymin>"
            f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>\n"
            for name, (x0, y0, x1, y1) in _objects(boxes)
        )
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        put(folder / f"Annotations/{number}.xml", f"<annotation>\n{size}\n{objects}</annotation>")


def write_labelme(folder, photos):
    write_photos(folder, photos)
    for number, (_, boxes) in enumerate(photos):
        shapes = [
            {"label": name, "points": [box[2:], box[:2]], "shape_type": "rectangle"}
            for name, box in _objects(boxes)
        ]
        page = {
            "shapes": shapes,
            "imagePath": f"..\\photos\\{number}.png",
            "imageWidth": WIDTH,
            "imageHeight": HEIGHT,
        }
        put(folder / f"{number}.json", page)


def write_masks(folder, photos, kind="folders"):
    write_photos(folder / "images", photos)
    for number, (_, boxes) in enumerate(photos):
        index = mask_of(boxes["pipe"]) + 2 * mask_of(boxes["valve"])
        if kind == "folders":
            for name in CLASSES:
                put(folder / f"masks/{name}/{number}.png", 255 * mask_of(boxes[name]))
        elif kind == "index":
            put(folder / "classes.txt", "background\npipe\nvalve\n")
            put(folder / f"masks/{number}.png", index)
        else:
            put(folder / "labelmap.txt", "# label:color_rgb:parts:actions\npipe:0,128,0::\nvalve:128,0,0::\n")
            put(folder / f"masks/{number}.png", np.uint8([[0, 0, 0], [0, 128, 0], [0, 0, 128]])[index])


def _yuv(image):
    """BT.601 video range, as cameras send it."""
    matrix = [[0.098, 0.504, 0.257, 16], [0.439, -0.291, -0.148, 128], [-0.071, -0.368, 0.439, 128]]
    return cv2.split(cv2.transform(image, np.array(matrix)))


def _layout(image, encoding):
    height = len(image)
    if encoding.startswith("bayer"):
        mosaic = np.empty(image.shape[:2], np.uint8)
        for site, colour in enumerate(encoding[6:10]):
            mosaic[site // 2 :: 2, site % 2 :: 2] = image[site // 2 :: 2, site % 2 :: 2, "bgr".index(colour)]
        return mosaic
    if encoding.startswith(("yu", "uy", "nv")):
        y, u, v = _yuv(image)
        if encoding == "nv24":
            return np.vstack([y, np.dstack([u, v]).reshape(2 * height, -1)])
        if encoding.startswith("nv"):
            chroma = np.dstack([u, v] if encoding == "nv12" else [v, u])[::2, ::2]
            return np.vstack([y, chroma.reshape(height // 2, -1)])
        chroma = np.dstack([u, v])[:, ::2].reshape(height, -1)
        return np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma])
    order = {"8UC3": "bgr", "16UC3": "bgr", "8UC4": "bgra", "16UC4": "bgra"}.get(
        encoding, encoding.rstrip("168")
    )
    if order not in ("bgr", "rgb", "bgra", "rgba"):
        return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)[..., ["bgra".index(colour) for colour in order]]


def encode(image, encoding, padding=0, big_endian=False, bits=16):
    """The fields of a sensor_msgs/Image."""
    pixels = np.ascontiguousarray(_layout(image, encoding))
    if "16" in encoding:
        pixels = (pixels.astype(np.uint16) << (bits - 8)).astype(">u2" if big_endian else "<u2")
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=77)
    size = {"height": image.shape[0], "width": image.shape[1], "step": rows.shape[1]}
    return SimpleNamespace(**size, encoding=encoding, is_bigendian=int(big_endian), data=rows.tobytes())


def stamp_at(tenths):
    return dict(zip(("sec", "nanosec"), divmod(10**9 + round(tenths * 10**8), 10**9), strict=True))


class Recorder:
    """Writes a bag. A stamp counts tenths of a second, from 1 s."""

    def __init__(self, path, storage="mcap", form="since Galactic", kind="vision_msgs", packing=None):
        pytest.importorskip("rosbags")
        from rosbags import rosbag1, rosbag2

        self.form, self.kind, self.connections, self.time = form, kind, {}, 0
        self.store = typestore(form, form == "ROS 1")
        if form == "ROS 1":
            self.writer = rosbag1.Writer(path)
        else:
            self.writer = rosbag2.Writer(
                path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()]
            )
        if packing:
            self.writer.set_compression(
                rosbag2.CompressionMode[packing.upper()], rosbag2.CompressionFormat.ZSTD
            )

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        self.writer.close()

    def make(self, kind, **given):
        """A message whose other fields are zero. A dict stands for a part."""
        fields = {}
        for name, (node, detail) in self.store.fielddefs[kind][1]:
            if node.name == "NAME":
                fields[name] = self.make(detail, **given.get(name, {}))
            elif node.name == "BASE":
                fields[name] = given.get(name, "" if detail[0] == "string" else 0)
            elif detail[0][0].name == "NAME":
                fields[name] = [self.make(detail[0][1], **item) for item in given.get(name, [])]
            else:
                fields[name] = self._array(given.get(name), *detail)
        return self.store.types[kind](**fields)

    @staticmethod
    def _array(values, item, length):
        if item[1][0] == "uint8":
            return np.frombuffer(values or b"", np.uint8)
        return np.zeros(length) if values is None else np.array(values, float).ravel()

    def write(self, topic, kind, stamp, frame_id="camera", **fields):
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        header = {"stamp": stamp_at(stamp), "frame_id": frame_id}
        fields |= {"timestamp": header["stamp"], "frame_id": frame_id}  # for a message with no header
        pack = self.store.serialize_ros1 if self.form == "ROS 1" else self.store.serialize_cdr
        self.time += 10**7
        self.writer.write(
            self.connections[topic], self.time, pack(self.make(kind, header=header, **fields), kind)
        )

    def raw(self, topic, stamp, fields):
        self.write(topic, "sensor_msgs/msg/Image", stamp, **vars(fields))

    def frame(self, topic, stamp, image):
        self.raw(topic, stamp, encode(image, "rgb8"))

    def compressed(self, topic, stamp, name, data):
        self.write(topic, "sensor_msgs/msg/CompressedImage", stamp, format=name, data=data)

    def detections(self, topic, stamp, objects, frame_id="camera"):
        items = []
        for name, (x0, y0, x1, y1) in objects:
            box = {"center": {"position": {"x": (x0 + x1) / 2, "y": (y0 + y1) / 2}}}
            if self.kind == "yolo_msgs":
                items.append(
                    {"class_name": name, "score": 0.9, "bbox": box | {"size": {"x": x1 - x0, "y": y1 - y0}}}
                )
            else:
                guess = {"class_id": int(name) if self.form == "ROS 1" else name, "score": 0.9}
                items.append(
                    {"results": [{"hypothesis": guess}], "bbox": box | {"size_x": x1 - x0, "size_y": y1 - y0}}
                )
        kind = (
            "yolo_msgs/msg/DetectionArray" if self.kind == "yolo_msgs" else "vision_msgs/msg/Detection2DArray"
        )
        self.write(topic, kind, stamp, frame_id, detections=items)


def write_bag(path, photos, storage="mcap", compressed=False, detections=True, maps=False, **options):
    """A camera at 10 Hz, a detector that answers two frames in three, and perhaps a `pipe` likelihood."""
    with Recorder(path, storage, **options) as bag:
        for number, (image, boxes) in enumerate(photos):
            if compressed:
                bag.compressed(
                    "/camera/image_raw/compressed", number, "jpeg", cv2.imencode(".jpg", image)[1].tobytes()
                )
            else:
                bag.frame("/camera/image_raw", number, image)
            if maps:
                bag.raw(
                    "/likelihood/pipe", number, encode(np.dstack([255 * mask_of(boxes["pipe"])] * 3), "mono8")
                )
            if detections and number % 3 != 2:
                bag.detections("/detections", number, _objects(boxes))
    return path


def red_boxes(image):
    """A detector of pure red."""
    stats = cv2.connectedComponentsWithStats(cv2.inRange(image, (0, 0, 200), (60, 60, 255)))[2][1:]
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(float), np.full(len(stats), 0.8)
