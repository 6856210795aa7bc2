"""Videos as cameras and phones write them."""

import struct
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from synthetic import put, toy_photos

from ctx_priming_ros.cli.main import main
from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io.inputs import frames
from ctx_priming_ros.io.media import read_photo
from ctx_priming_ros.io.video import _orientation, read_video

IMAGES = [image for image, _ in toy_photos(12)]


def write_video(path, images=IMAGES, milliseconds=None, codec="libx264", sounds=0, title=""):
    """At 10 Hz, unless each frame's time is given. `sounds` audio packets follow each frame."""
    with av.open(str(path), "w") as container:
        container.metadata["title"] = title
        stream = container.add_stream(codec, 10)
        encoder, tick = stream.codec_context, Fraction(1, 1000 if milliseconds else 10)
        (encoder.height, encoder.width), encoder.time_base = images[0].shape[:2], tick
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if codec == "libx264":
            encoder.options = {"crf": "12", "preset": "veryfast", "b_strategy": "0"}
        audio = container.add_stream("pcm_s16le", 48000) if sounds else None
        for number, image in enumerate(images):
            picture = av.VideoFrame.from_ndarray(image, format="bgr24")
            picture.pts, picture.time_base = milliseconds[number] if milliseconds else number, tick
            container.mux(stream.encode(picture))
            for sound in range(sounds):
                packet = av.Packet(bytes(4))
                packet.stream, packet.time_base = audio, Fraction(1, 10 * sounds)
                packet.pts = packet.dts = number * sounds + sound
                container.mux(packet)
        container.mux(stream.encode(None))
    return path


def shows(frame, image):
    pixels = frame.bgr(frame.size)
    return pixels.shape == image.shape and np.abs(pixels.astype(int) - image).mean() < 4


def all_show(path, images):
    return all(shows(frame, image) for (frame, _), image in zip(read_video(path), images, strict=True))


def times(path):
    return [seconds for _, seconds in read_video(path)]


@pytest.mark.parametrize(("cosine", "sine", "quarters"), [(0, 1, -1), (-1, 0, 2), (0, -1, 1)])
def test_a_phones_video_is_upright_also_when_exported(tmp_path, cosine, sine, quarters):
    data = bytearray(write_video(path := tmp_path / "phone.mp4", IMAGES[:2]).read_bytes())
    matrix = [value << 16 for value in (cosine, sine, 0, -sine, cosine)]
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, *matrix)
    upright = [np.rot90(image, quarters) for image in IMAGES[:2]]
    assert all_show(put(path, bytes(data)), upright)
    assert main(["export", str(path), "--out", str(tmp_path / "out")]) == 0
    assert shows(next(read_video(path))[0], read_photo(tmp_path / "out/phone_000000.jpg")[0])


@pytest.mark.parametrize("matrix", [(-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, 1, 0), (0, -1, -1, 0)])
def test_a_mirrored_video_is_shown_as_a_player_shows_it(tmp_path, matrix):
    data = bytearray(write_video(path := tmp_path / "selfie.mov", IMAGES[:2]).read_bytes())
    a, b, c, d = matrix  # a pixel at (x, y) is shown at (ax + cy, bx + dy)
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, *(value << 16 for value in (a, b, 0, c, d)))
    shown = [image[::d, ::a] if a else image.swapaxes(0, 1)[::b, ::c] for image in IMAGES[:2]]
    assert all_show(put(path, bytes(data)), shown)


def test_side_data_that_pyav_does_not_know_loses_no_orientation(tmp_path):
    class Picture:
        rotation = -90

        @property
        def side_data(self):
            raise ValueError("29 is not a valid Type")

    data = bytearray(write_video(path := tmp_path / "a.mp4", IMAGES[:1]).read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, 0, 1 << 16, 0, 1 << 16, 0)
    with av.open(str(put(path, bytes(data)))) as container:
        assert _orientation(path, container, Picture()) == (-90, True)


def test_a_display_matrix_of_zeros_turns_nothing(tmp_path):
    data = bytearray(write_video(path := tmp_path / "a.mp4", IMAGES[:2]).read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, *[0] * 5)
    assert all_show(put(path, bytes(data)), IMAGES[:2])


def test_long_runs_of_other_packets_end_nothing(tmp_path, caplog):
    path = write_video(tmp_path / "a.mkv", IMAGES[:3], codec="mjpeg", sounds=4500)
    assert len(times(path)) == 3 and not caplog.text


def test_joined_files_give_each_frame_at_its_size_and_time_goes_on(tmp_path):
    images = [*IMAGES[:6], *(np.ascontiguousarray(image[:120, :200]) for image in IMAGES[6:])]
    parts = [write_video(tmp_path / "part.ts", part).read_bytes() for part in (images[:6], images[6:])]
    assert all_show(path := put(tmp_path / "both.ts", b"".join(parts)), images)
    assert times(path) == pytest.approx(np.arange(12) / 10)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_each_frame_has_its_own_time(tmp_path, name):
    milliseconds = [0, 33, 66, 200, 300, 30_300, 30_350]
    path = write_video(tmp_path / name, IMAGES[:7], milliseconds)
    assert [1000 * shot.time for shot in frames(path)] == pytest.approx(milliseconds)


@pytest.mark.parametrize("name", ["a.avi", "a.h264"])
def test_frames_that_were_stored_out_of_order_and_without_times_are_evenly_spaced(tmp_path, name):
    assert all_show(path := write_video(tmp_path / name), IMAGES)
    assert times(path) == pytest.approx(np.arange(12) / 10)


def test_a_folder_of_a_dashcams_files_is_read(tmp_path):
    for name in ("FILE1.TS", "FILE2.MTS"):
        write_video(tmp_path / "a.ts", IMAGES[:2]).rename(tmp_path / name)
    assert [shot.name[:5] for shot in frames(tmp_path)] == ["FILE1", "FILE1", "FILE2", "FILE2"]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mjpeg", "mjpeg"), ("a.vob", "mpeg2video"), ("a.asf", "wmv2")]
)
def test_a_folder_of_older_cameras_files_is_read(tmp_path, name, codec):
    write_video(tmp_path / name, IMAGES[:2], codec=codec)
    assert [shot.name for shot in frames(tmp_path)] == ["a_000000", "a_000001"]


def test_a_transport_streams_clock_may_wrap(tmp_path, caplog):
    path = write_video(tmp_path / "a.ts", IMAGES[:4], [2**33 // 90 + 100 * n for n in range(-2, 2)])
    assert times(path) == pytest.approx([0, 0.1, 0.2, 0.3]) and not caplog.text


def test_tags_need_not_be_utf_8(tmp_path):
    data = write_video(tmp_path / "a.mp4", IMAGES[:2], title="Cafe au lait").read_bytes()
    assert all_show(put(tmp_path / "a.mp4", data.replace(b"Cafe", b"Caf\xe9")), IMAGES[:2])


@pytest.mark.parametrize("name", ["a.avi", "a.mkv"])
def test_a_video_that_was_cut_short_says_so(tmp_path, caplog, name):
    path = write_video(tmp_path / name, codec="mjpeg")
    assert len(times(path)) == 12 and not caplog.text
    assert 4 <= len(times(put(path, path.read_bytes()[: path.stat().st_size // 2]))) <= 6
    assert "cut short" in caplog.text


def test_a_table_that_claims_all_memory_is_damage(tmp_path):
    data = bytearray(write_video(path := tmp_path / "a.mp4", IMAGES[:2]).read_bytes())
    struct.pack_into(">I", data, data.rindex(b"stts") + 8, 2**28)
    with pytest.raises(DataError, match="damaged"):
        times(put(path, bytes(data)))


def test_a_video_past_the_limit_is_refused_by_its_header(tmp_path):
    path = write_video(tmp_path / "a.avi", [np.zeros((16, 16400, 3), np.uint8)], codec="mjpeg")
    with pytest.raises(DataError, match=r"a\.avi: 16400x16 is past the limit"):
        times(path)


@pytest.mark.parametrize(("name", "content"), [("a.mp4", ""), ("a.mp4", "junk"), ("a.txt", "notes\n" * 400)])
def test_what_is_no_video_is_named(tmp_path, name, content):
    with pytest.raises(DataError, match=f"{name}: not a video"):
        times(put(tmp_path / name, content))


def test_without_pyav_one_line_gives_the_cure(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", IMAGES[:1])
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(DataError, match="apt install python3-av"):
        times(path)
