import io
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from synthetic import encode, put

from ctx_priming_ros.core.errors import DataError, FrameError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io.encodings import FrameDecoder, read_map
from ctx_priming_ros.io.media import read_photo

BAYER = [f"bayer_{pattern}{bits}" for pattern in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
COLOUR = [f"{order}{bits}" for order in ("bgr", "rgb", "bgra", "rgba") for bits in (8, 16)]
COLOUR += ["8UC3", "8UC4", "16UC3", "yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24", *BAYER]
GREY = ["mono8", "8UC1", "mono16", "16UC1"]
IMAGE = cv2.resize(np.uint8([[[20, 30, 230], [30, 220, 40]], [[220, 40, 20], [200, 200, 200]]]), (410, 240))
SCENE = np.add.outer(np.arange(240) // 4, np.arange(410)) % 256  # grey, with every level


def decoded(message, size=None):
    frame = FrameDecoder().decode(message)
    return frame.bgr(size or frame.size).astype(int)


@pytest.mark.parametrize("size", [(410, 240), (96, 64), (51, 33)])
@pytest.mark.parametrize("padding", [0, 2])
@pytest.mark.parametrize("encoding", COLOUR + GREY)
def test_every_encoding_gives_the_colours_of_bgr8(encoding, padding, size):
    expected = IMAGE if encoding in COLOUR else cv2.cvtColor(IMAGE, cv2.COLOR_BGR2GRAY)[..., None]
    expected = cv2.resize(expected, size, interpolation=cv2.INTER_AREA).reshape(size[1], size[0], -1)
    result = decoded(encode(IMAGE, encoding, padding), size)
    assert result.shape == (size[1], size[0], 3)
    assert np.abs(result - expected).mean() < 2


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_sixteen_bit_frames_of_any_depth_equal_eight_bit_ones(bits, big_endian):
    assert np.array_equal(
        decoded(encode(IMAGE, "mono16", 3, big_endian, bits)), decoded(encode(IMAGE, "mono8"))
    )


def test_a_dark_frame_stays_dark():
    decoder = FrameDecoder()
    decoder.decode(encode(IMAGE, "mono16", bits=12)).bgr((8, 8))
    assert decoder.decode(encode(IMAGE // 16, "mono16", bits=12)).bgr((8, 8)).max() < 16


def mono16(levels, encoding="mono16", **more):
    levels = np.asarray(levels, "<u2")
    size = {"height": len(levels), "width": levels.shape[1], "step": 2 * levels.shape[1]}
    return SimpleNamespace(**size, encoding=encoding, is_bigendian=0, data=levels.tobytes(), **more)


def seen_by(decoder, levels):
    frame = decoder.decode(mono16(levels))
    return frame.bgr(frame.size)[..., 0].astype(int)


@pytest.mark.parametrize("hot", [np.s_[5, 5], np.s_[:, 7], np.s_[:120], np.s_[:]])
@pytest.mark.parametrize("level", [65535, 40000])
def test_hot_pixels_harm_no_later_frame(hot, level):
    decoder, spoilt = FrameDecoder(), 4 * SCENE
    spoilt[hot] = level
    frames = [seen_by(decoder, levels) for levels in (4 * SCENE, spoilt, 4 * SCENE)]
    assert np.array_equal(frames[2], SCENE)
    assert (spoilt == level).mean() > 0.01 or (frames[1] == SCENE)[spoilt != level].all()


def test_the_range_is_steady_and_follows_the_scene():
    decoder, dimmer = FrameDecoder(), SCENE.clip(20, 230)
    first = seen_by(decoder, 7800 + 2 * SCENE)
    assert all((seen_by(decoder, 7800 + 2 * dimmer) == first)[dimmer == SCENE].all() for _ in range(40))
    for levels in (20000 + 30 * SCENE, 23000 + 2 * SCENE, 4 * SCENE):
        assert np.abs([seen_by(decoder, levels) for _ in range(20)][-1] - SCENE).max() < 8


@pytest.mark.parametrize(
    ("black", "gain"), [(7800, 2), (29000, 9), (0, 2), (0, 4), (0, 1), (0, 257), (900, 1)]
)
def test_any_band_of_sixteen_bits_gives_the_eight_bit_picture_by_every_way_in(black, gain, tmp_path):
    levels = (black + gain * SCENE).astype(np.uint16)
    levels[:6] = 0  # the border of a rectified image
    png = put(tmp_path / "a.png", levels)
    pictures = [
        decoded(mono16(levels, "16UC1")),
        decoded(SimpleNamespace(format="mono16; png compressed ", data=png.read_bytes())),
        read_photo(png)[0],
        read_photo(put(tmp_path / "a.tif", levels))[0],
        Frame.of(levels).bgr((410, 240)),
    ]
    assert all(np.array_equal(picture, pictures[0]) for picture in pictures)
    assert np.abs(pictures[0][6:, :, 0] - SCENE[6:]).max() < 8


def test_a_depth_image_is_named_as_one(tmp_path):
    millimetres = 600 + 9 * SCENE + np.arange(410) % 7
    holed = np.where(np.random.default_rng(0).random(SCENE.shape) < 0.03, 0, millimetres)
    depth_frame = SimpleNamespace(frame_id="camera_depth_optical_frame")
    for topic, message in [
        ("", mono16(holed)),
        ("", mono16(np.where(holed, 1500, 0), "16UC1")),
        ("", mono16(millimetres, "16UC1", header=depth_frame)),
        ("/camera/aligned_depth/image_raw", mono16(millimetres)),
    ]:
        with pytest.raises(FrameError, match="depth image"):
            FrameDecoder(topic).decode(message)
    with pytest.raises(DataError, match=r"a\.png.*depth image"):
        read_photo(put(tmp_path / "a.png", holed.astype(np.uint16)))
    assert decoded(mono16(np.where(holed, 16 * SCENE.clip(99), 0), "16UC1")).max() == 255
    shadows = mono16(256 * (SCENE - 100).clip(0), header=depth_frame)
    assert FrameDecoder("/depth_cam/ir/image_raw").decode(shadows).bgr((8, 8)).max() > 100


@pytest.mark.parametrize("size", [None, (51, 30)])
@pytest.mark.parametrize(
    ("name", "suffix", "stored"),
    [
        ("rgb8; tiff compressed ", ".tiff", [2, 1, 0]),
        ("rgba8; tiff compressed ", ".tiff", [2, 1, 0, 3]),
        ("bgr8; tiff compressed ", ".tiff", [0, 1, 2]),
        ("rgb8; jpeg compressed rgb8", ".jpg", [2, 1, 0]),
        ("bgr8; png compressed rgb8", ".png", [2, 1, 0]),
        ("rgba8; png compressed bgr8", ".png", [0, 1, 2]),
        ("bayer_rggb8; jpeg compressed bgr8", ".jpg", [0, 1, 2]),
        ("yuv422; jpeg compressed bgr8", ".jpg", [0, 1, 2]),
        ("rgb8", ".jpg", [0, 1, 2]),
    ],
)
def test_the_format_says_in_which_order_colours_were_stored(name, suffix, stored, size):
    pixels = cv2.cvtColor(IMAGE, cv2.COLOR_BGR2BGRA)[..., stored]
    message = SimpleNamespace(format=name, data=cv2.imencode(suffix, pixels)[1].tobytes())
    assert np.abs(decoded(message, size) - cv2.resize(IMAGE, size or (410, 240))).mean() < 4


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("name", ["", "jpeg", "png", "rgb8; jpeg compressed bgr8"])
def test_compressed_frames_go_by_their_content(name, suffix):
    message = SimpleNamespace(format=name, data=cv2.imencode(suffix, IMAGE)[1].tobytes())
    assert FrameDecoder().decode(message).size == (410, 240)
    assert np.abs(decoded(message, (64, 32)) - cv2.resize(IMAGE, (64, 32))).mean() < 3


def test_a_compressed_mosaic_is_demosaiced():
    mosaic = np.frombuffer(encode(IMAGE, "bayer_rggb8").data, np.uint8).reshape(240, 410)
    message = SimpleNamespace(
        format="bayer_rggb8; png compressed ", data=cv2.imencode(".png", mosaic)[1].tobytes()
    )
    assert np.abs(decoded(message) - IMAGE).mean() < 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"step": 0}, "step is 0"),
        ({"data": b"abc"}, "holds 3 bytes"),
        ({"width": 0}, "empty"),
        ({"width": 10**5}, "limit"),
        ({"encoding": "32FC1"}, "depth"),
        ({"encoding": "h264"}, "h264"),
    ],
)
def test_a_false_frame_names_its_fault(change, cause):
    with pytest.raises(FrameError, match=cause):
        decoded(SimpleNamespace(**vars(encode(IMAGE, "bgr8")) | change))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("jpeg", "no JPEG"), ("16UC1; compressedDepth png", "depth"), ("h264", "video stream.*JPEG topic")],
)
def test_a_false_compressed_frame_names_its_fault(name, cause):
    with pytest.raises(FrameError, match=cause):
        decoded(SimpleNamespace(format=name, data=b"garbage"))


def test_a_nan_affects_only_its_cell():
    values = np.float32([[0.25, np.nan], [np.inf, -3]])
    message = SimpleNamespace(
        height=2, width=2, step=8, encoding="32FC1", is_bigendian=0, data=values.tobytes()
    )
    assert read_map(message).tolist() == [[0.25, 0], [1, 0]]


@given(
    st.sampled_from([*COLOUR, *GREY, "32FC1", "64FC1", ""]),
    st.integers(0, 9),
    st.integers(0, 9),
    st.integers(0, 75),
    st.booleans(),
    st.integers(0, 1500),
)
@pytest.mark.parametrize("size", [(1, 1), (7, 5), (32, 32)])
def test_any_message_gives_an_image_or_a_clear_error(size, encoding, width, height, step, big_endian, length):
    data = np.random.default_rng(length).bytes(length)
    message = SimpleNamespace(
        encoding=encoding, width=width, height=height, step=step, is_bigendian=big_endian, data=data
    )
    for read, fits in [
        (lambda m: decoded(m, size), lambda a: a.shape == (*size[::-1], 3)),
        (read_map, lambda a: 0 <= a.min() <= a.max() <= 1),
    ]:
        try:
            assert fits(read(message))
        except FrameError as error:
            assert str(error)


@given(st.sampled_from([".jpg", ".png"]), st.integers(0, 900), st.binary(max_size=8), st.booleans())
def test_any_damaged_compressed_frame_gives_an_image_or_a_clear_error(suffix, place, junk, cut):
    data = cv2.imencode(suffix, IMAGE[::8, ::8])[1].tobytes()
    data = data[:place] + junk + (b"" if cut else data[place + len(junk) :])
    try:
        assert decoded(SimpleNamespace(format="", data=data), (16, 8)).shape == (8, 16, 3)
    except FrameError as error:
        assert str(error)


def test_a_blank_sixteen_bit_frame_stays_blank():
    assert decoded(mono16(np.random.default_rng(0).normal(8000, 2, (60, 80)))).std() < 3


def test_a_new_encoding_forgets_the_old_range():
    decoder = FrameDecoder()
    decoder.decode(mono16(256 * SCENE, "16UC1"))
    assert np.array_equal(seen_by(decoder, 4 * SCENE), SCENE)


def test_a_compressed_frame_ignores_its_exif_turn_and_is_held_to_the_limit():
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 3
    Image.fromarray(IMAGE[..., ::-1]).save(file, "JPEG", exif=exif)
    assert np.abs(decoded(SimpleNamespace(format="jpeg", data=file.getvalue())) - IMAGE).mean() < 3
    wide = cv2.imencode(".png", np.zeros((1, 20000), np.uint8))[1].tobytes()
    with pytest.raises(FrameError, match="limit"):
        FrameDecoder().decode(SimpleNamespace(format="png", data=wide))


def test_a_sixteen_bit_map_spans_all_its_bits():
    assert read_map(mono16([[0, 13107, 65535]]))[0].tolist() == pytest.approx([0, 0.2, 1])
