"""Bags as recorders leave them: read as far as they go, with the cause of whatever is left out."""

import gc
import shutil
import sqlite3
import struct
import sys
import tempfile
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import pytest
import streams
from hypothesis import given
from hypothesis import strategies as st
from mcap.opcode import Opcode
from mcap.writer import CompressionType, Writer
from rosbags import rosbag1
from synthetic import Recorder, encode, put, toy_photos, write_bag
from test_labels import boxes_of, scenes_of

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io import bags, inputs

PHOTOS = toy_photos(6)
TRUTH = [boxes["valve"] for number, (_, boxes) in enumerate(PHOTOS) if number % 3 != 2]
IMAGES = [image for image, _ in PHOTOS]
BOX, OTHER = [90, 40, 110, 60], [10, 10, 30, 30]


def stored(bag):
    return next(path for path in bag.iterdir() if path.suffix != ".yaml")


def shots(path, topic=None):
    found = list(inputs.frames(path, topic))
    for shot in found:
        if isinstance(shot, DataError):
            raise shot
    return found


def record(path, frames, detections, **options):
    """From (stamp, image) and (stamp, boxes of valves)."""
    with Recorder(path, **options) as bag:
        for stamp, image in frames:
            bag.frame("/camera/image_raw", stamp, image)
        for stamp, boxes, *frame_id in detections:
            bag.detections("/detections", stamp, [("valve", box) for box in boxes], *frame_id)
    return path


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("metadata", [None, "", "rosbag2_bagfile_information:\n  vers"])
def test_a_bag_needs_no_metadata(tmp_path, storage, metadata):
    bag = write_bag(tmp_path / "a", PHOTOS, storage).rename(tmp_path / "a #1?")
    (bag / "metadata.yaml").unlink()
    if metadata is not None:
        put(bag / "metadata.yaml", metadata)
    assert boxes_of(bag) == TRUTH
    assert [(shot.name, shot.time) for shot in shots(bag)][::5] == [
        ("a #1?_000000", 0),
        ("a #1?_000005", 0.5),
    ]


@pytest.mark.parametrize(
    ("storage", "packing"),
    [("sqlite3", "file"), ("sqlite3", "message"), ("mcap", "file"), ("mcap", "storage")],
)
def test_a_compressed_bag_or_its_bare_file_is_read_and_leaves_nothing(
    tmp_path, storage, packing, monkeypatch
):
    bag = write_bag(tmp_path / "bag", PHOTOS, storage, packing=packing)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert boxes_of(bag) == boxes_of(stored(bag)) == TRUTH
    gc.collect()
    assert list(tmp_path.iterdir()) == [bag]


def test_a_folder_of_bags_and_a_bag_in_parts(tmp_path, caplog):
    write_bag(tmp_path / "runs/monday/one", PHOTOS)
    for part in (0, 1):
        bag = record(tmp_path / f"{part}", [(part, IMAGES[part])], [(1 - part, [BOX])])
        put(tmp_path / f"runs/two/two_{part}.mcap", stored(bag).read_bytes())
    put(tmp_path / "runs/two/two_2.mcap", b"")
    assert boxes_of(tmp_path / "runs") == [*TRUTH, [BOX], [BOX]]
    assert [shot.name for shot in shots(tmp_path / "runs")][5:] == [
        "monday/one_000005",
        "two_000000",
        "two_000001",
    ]
    assert "two_2.mcap: cannot be read as a bag: it is empty" in caplog.text


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"form": "Foxy", "storage": "sqlite3"}, "valve"),
        ({"form": "ROS 1"}, "7"),
        ({"kind": "yolo_msgs"}, "valve"),
    ],
)
def test_each_kind_of_detections_message(tmp_path, options, name):
    path = tmp_path / ("run.bag" if name == "7" else "run")
    with Recorder(path, **options) as bag:
        for stamp, boxes in enumerate([[], [BOX], [OTHER, BOX]]):
            bag.frame("/camera/image_raw", stamp, IMAGES[stamp])
            bag.detections("/detections", stamp, [(name, box) for box in boxes])
    assert boxes_of(path, name) == [[], [BOX], [OTHER, BOX]]
    assert np.array_equal(shots(path)[1].frame.bgr((320, 240)), IMAGES[1])


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_bag_that_was_cut_short_is_read_as_far_as_it_goes(tmp_path, storage, caplog):
    file = stored(bag := write_bag(tmp_path / "bag", PHOTOS, storage))
    file.write_bytes(file.read_bytes()[: int(0.6 * file.stat().st_size)])
    assert (count := len(shots(bag))) in (2, 3) and boxes_of(file) == TRUTH[:2]
    assert "cut short" in caplog.text and f"only {count} of the 6 messages" in caplog.text


def test_a_compressed_file_that_was_cut_short_is_read_as_far_as_it_goes(tmp_path, caplog):
    file = stored(write_bag(tmp_path / "bag", PHOTOS, packing="file"))
    assert 1 <= len(shots(put(file, file.read_bytes()[: int(0.7 * file.stat().st_size)]))) < 6
    assert "cut short" in caplog.text


@pytest.mark.parametrize("compression", CompressionType)
def test_an_mcap_with_ros_1s_profile_is_read(tmp_path, compression):
    with Recorder(tmp_path / "old.bag", form="ROS 1") as bag:
        bag.frame("/camera", 0, IMAGES[0])
        bag.detections("/detections", 0, [("7", BOX)])
    with rosbag1.Reader(tmp_path / "old.bag") as reader, (path := tmp_path / "new.mcap").open("wb") as file:
        writer = Writer(file, compression=compression)
        writer.start("ros1")
        for connection, time, data in reader.messages():
            schema = writer.register_schema(connection.msgtype.replace("/msg/", "/"), "ros1msg", b"")
            writer.add_message(writer.register_channel(connection.topic, "ros1", schema), time, data, time)
        writer.finish()
    assert boxes_of(path, "7") == [[BOX]]
    assert np.array_equal(shots(path)[0].frame.bgr((320, 240)), IMAGES[0])


def test_without_the_libraries_one_line_gives_the_cure(tmp_path, monkeypatch):
    bag = write_bag(tmp_path / "bag", PHOTOS[:1])
    monkeypatch.setitem(sys.modules, "ctx_priming_ros.io.bags.storage", None)
    with pytest.raises(DataError, match=r"pip install .*rosbags.* mcap"):
        shots(bag)


def test_the_rows_that_a_killed_recorder_left_in_sqlites_log_are_read(tmp_path):
    database = sqlite3.connect(stored(write_bag(tmp_path / "bag", PHOTOS, "sqlite3")))
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("INSERT INTO messages SELECT id + 100, topic_id, timestamp, data FROM messages")
    database.commit()
    killed = Path(shutil.copytree(tmp_path / "bag", tmp_path / "killed"))
    database.close()
    before = {path: path.read_bytes() for path in killed.iterdir()}
    assert len(shots(killed)) == 12 and boxes_of(killed) == TRUTH
    assert before == {path: path.read_bytes() for path in killed.iterdir()}


def test_messages_that_the_metadata_counts_and_the_files_lack_are_named(tmp_path, caplog):
    with sqlite3.connect(stored(bag := write_bag(tmp_path / "bag", PHOTOS, "sqlite3"))) as database:
        database.execute("DELETE FROM messages WHERE id = 1")
    assert boxes_of(bag) == TRUTH[1:]
    assert "only 5 of the 6 messages that it counts on /camera/image_raw" in caplog.text


def test_messages_for_one_frame_are_joined_and_other_cameras_left_out(tmp_path, caplog):
    detections = [(1, [BOX]), (1, [OTHER]), (1, []), (1, [[0, 0, 9, 9]], "rear"), (9, [BOX])]
    assert boxes_of(record(tmp_path / "bag", [(1, IMAGES[0])], detections)) == [[OTHER, BOX]]
    assert "left out: rear" in caplog.text and "no frame has the stamp of 1 of 2" in caplog.text


def test_frames_that_share_a_stamp_are_left_out_unless_they_are_the_same(tmp_path, caplog):
    frames = [(1, IMAGES[0]), (2, IMAGES[1]), (2, IMAGES[1]), (1, IMAGES[2])]
    bag = record(tmp_path / "bag", frames, [(1, [OTHER]), (2, [BOX])])
    assert boxes_of(bag) == [[BOX]] and "have the same stamp" in caplog.text
    assert np.diff([shot.time for shot in shots(bag)]).min() > 0


@pytest.mark.parametrize(
    ("stamps", "boxes", "cause"),
    [
        ((0, 0), [BOX], "same stamp"),
        ((3, 4), [BOX], "no frame has the stamp"),
        ((0, 1), [BOX, [900, 400, 1100, 600]], "1 of the 2 objects.*off the image"),
        ((0, 1), [[0.4, 0.4, 0.6, 0.6]], "must be pixels"),
    ],
)
def test_detections_that_fit_no_frame_are_refused(tmp_path, stamps, boxes, cause):
    with pytest.raises(DataError, match=cause):
        boxes_of(record(tmp_path / "bag", zip(stamps, IMAGES, strict=False), [(0, boxes)]))


def test_boxes_in_the_networks_pixels_are_noticed_and_can_be_declared(tmp_path):
    with Recorder(tmp_path / "bag") as bag:
        for stamp in range(20):
            bag.compressed(
                "/camera", stamp, "png", cv2.imencode(".png", np.full((320, 640), stamp, "u1"))[1].tobytes()
            )
            bag.detections("/detections", stamp, [("valve", [10, 90, 30, 110])])
    with pytest.raises(DataError, match=r"top left 320 pixels.*--detector-size"):
        boxes_of(tmp_path / "bag")
    declared = {"detector_size": (320, 320), "detector_fit": "letterbox", "max_frames": 3}
    assert boxes_of(tmp_path / "bag", **declared) == [[[20, 20, 60, 60]]] * 3


@pytest.mark.parametrize(
    ("others", "asks"),
    [
        (["/depth_cam/rgb/image_raw", "/yolo/dbg_image"], True),
        (["/depth_cam/image_raw", "/front/image_raw"], True),
        (["/yolo/dbg_image"], True),
        (["/depth_cam/rgb/image_raw", "/focus/image", "/robot/overlay", "/logo_prior"], False),
    ],
)
def test_the_camera_is_never_guessed(tmp_path, others, asks):
    with Recorder(tmp_path / "bag") as bag:
        bag.raw("/depth_cam/depth/image_raw", 0, encode(IMAGES[5], "16UC1"))
        for topic, image in zip(others, IMAGES, strict=False):
            bag.frame(topic, 0, image)
    if asks:
        with pytest.raises(DataError, match="choose with --topic"):
            shots(tmp_path / "bag")
    assert np.array_equal(
        shots(tmp_path / "bag", others[0] if asks else None)[0].frame.bgr((320, 240)), IMAGES[0]
    )
    with pytest.raises(DataError, match="depth image"):
        shots(tmp_path / "bag", "depth/image_raw")


@pytest.mark.parametrize(
    ("form", "codec", "b_frames"), [("ffmpeg", "h264", 2), ("foxglove", "h265", 0), ("image", "h264", 0)]
)
def test_a_video_topic_gives_frames_and_examples(tmp_path, form, codec, b_frames):
    with Recorder(tmp_path / "bag") as bag:
        for packet in streams.packets(IMAGES, codec, b_frames=b_frames):
            bag.write(
                "/camera/ffmpeg", streams.FORMS[form], packet[0], **streams.fields(form, codec, *packet)
            )
        for stamp in (2, 5):
            bag.detections("/detections", stamp, [("valve", [stamp, 0, 50, 50])])
    found = shots(tmp_path / "bag", "/camera")
    assert [shot.time for shot in found] == pytest.approx(np.arange(6) / 10)
    assert all(cv2.absdiff(s.frame.bgr((320, 240)), i).mean() < 4 for s, i in zip(found, IMAGES, strict=True))
    assert [boxes[0][0] for boxes in boxes_of(tmp_path / "bag")] == [2, 5]


def test_a_video_topic_that_lacks_packets_says_what_is_skipped(tmp_path, caplog):
    sent = streams.packets(streams.panning(20), group=5)
    for name, numbers in (("gaps", [*range(2, 12), *range(13, 20)]), ("keyless", [1, 2])):
        with Recorder(tmp_path / name) as bag:
            for number in numbers:
                bag.compressed("/image_compressed", number, "h264", sent[number][2])
    assert [round(10 * shot.time) + 5 for shot in shots(tmp_path / "gaps")] == [*range(5, 12), *range(15, 20)]
    assert "skipped 5 of the 17 messages" in caplog.text
    with pytest.raises(DataError, match=r"no frame .* keyframe"):
        shots(tmp_path / "keyless")


@pytest.mark.parametrize(
    "recordings",
    [
        [["0_run_2026_12_01-10_00_07", "1_run_2026_12_01-10_01_07", "2_run_2026_12_01-10_02_07"]],
        [["9_run_2026_12_01-10_00_07", "10_run_2026_12_01-10_00_07"]],
        [["0_a_2026_12_01-10_00_07", "1_a_2026_12_01-10_01_07"], ["0_a_2026_12_02-09_00_00"]],
        [["run_3", "run_4", "run_5"]],
        [["run"], ["run_0", "run_2"], ["walk_9", "walk_10"], ["walk_2026"]],
    ],
)
def test_parts_with_no_metadata_are_joined_by_their_names(tmp_path, recordings):
    for name in chain(*recordings):
        put(tmp_path / f"{name}.mcap", b"")
    found = [[file.stem for file in files] for files in bags.find(tmp_path).values()]
    assert sorted(found) == sorted(recordings)


def test_a_thermal_bag_gives_the_eight_bit_picture(tmp_path):
    grey = cv2.normalize(IMAGES[0][..., 1], None, 0, 255, cv2.NORM_MINMAX)
    fields = encode(IMAGES[0], "mono16")
    fields.data = (7800 + 2 * grey.astype("<u2")).tobytes()
    with Recorder(tmp_path / "bag") as bag:
        bag.raw("/thermal", 0, fields)
    assert cv2.absdiff(shots(tmp_path / "bag")[0].frame.bgr((320, 240))[..., 0], grey).mean() < 8


@pytest.mark.parametrize("options", [{}, {"storage": "sqlite3"}, {"form": "ROS 1"}])
def test_any_damage_gives_a_result_or_a_clear_error(tmp_path, options):
    with Recorder(path := tmp_path / ("b.bag" if "form" in options else "b"), **options) as bag:
        bag.frame("/camera", 0, IMAGES[0][:8, :8])
        bag.detections("/detections", 0, [("7", [1, 1, 5, 5])])
    data = (file := stored(path) if path.is_dir() else path).read_bytes()

    @given(st.integers(0, len(data)), st.binary(min_size=1, max_size=8) | st.just(struct.pack("<Q", 2**62)))
    def check(place, junk):
        file.write_bytes(data[:place] + junk + data[place + len(junk) :])
        try:
            assert inputs.open_data([path], ["7"], inputs.DataOptions(), False).count == len(shots(path)) == 1
        except DataError as error:
            assert str(path) in str(error)

    check()


def test_a_chunk_with_a_wrong_checksum_is_not_believed(tmp_path):
    file = stored(write_bag(tmp_path / "bag", PHOTOS[:1]))
    data = bytearray(file.read_bytes())
    at = 8
    while data[at] != Opcode.CHUNK:
        at += 9 + struct.unpack_from("<Q", data, at + 1)[0]
    data[at + 33 : at + 37] = b"\1\2\3\4"
    with pytest.raises(DataError, match="checksum"):
        shots(put(file, bytes(data)))


def test_a_damaged_index_gives_no_frame_of_another_camera(tmp_path, caplog):
    with Recorder(path := tmp_path / "a.bag", form="ROS 1") as bag:
        for stamp, topic in enumerate(["/front", "/rear", "/front"]):
            bag.frame(topic, stamp, IMAGES[stamp])
    data = bytearray(path.read_bytes())
    data[data.index(b"conn=", data.index(b"op=\x02")) + 5] = 1  # the first message's connection
    assert [shot.in_bag.stamp for shot in shots(put(path, bytes(data)), "/front")] == [1_200_000_000]
    assert "only 1 of the 2 messages" in caplog.text


def test_a_missing_part_is_named(tmp_path, caplog):
    listing = (bag := write_bag(tmp_path / "bag", PHOTOS)) / "metadata.yaml"
    put(listing, listing.read_text().replace("  - bag.mcap", "  - bag.mcap\n  - bag_1.mcap"))
    assert len(shots(bag)) == 6 and "bag_1.mcap is missing" in caplog.text


def test_frames_are_taken_from_the_whole_bag_and_one_camera_may_have_two_topics(tmp_path):
    with Recorder(tmp_path / "bag") as bag:
        for stamp in range(5):
            bag.frame("/camera", stamp, IMAGES[stamp])
            bag.compressed("/camera/compressed", stamp, "jpeg", b"")
            bag.detections("/detections", stamp, [("valve", [stamp, 0, 50, 50])])
    assert [boxes[0][0] for boxes in boxes_of(tmp_path / "bag", max_frames=3)] == [0, 2, 4]


def test_outlines_and_rotations_count_before_the_box(tmp_path):
    box = {"center": {"position": {"x": 100, "y": 50}, "theta": np.pi / 4}, "size": {"x": 80, "y": 10}}
    outline = {"data": [{"x": x, "y": y} for x, y in [(10, 10), (30, 10), (20, 30)]]}
    found = [{"class_name": "valve", "score": 1, "bbox": box, "mask": mask} for mask in ({}, outline)]
    with Recorder(tmp_path / "bag") as bag:
        bag.frame("/camera", 0, IMAGES[0])
        bag.write("/detections", "yolo_msgs/msg/DetectionArray", 0, detections=found)
    truth = scenes_of(tmp_path / "bag")[0][0].truth["valve"]
    mask = cv2.resize(truth.mask, (320, 240))
    assert (truth.boxes[0].tolist(), mask[70, 120], mask[30, 120]) == (OTHER, 255, 0)
