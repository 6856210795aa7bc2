"""A stream gives the pictures that it would have given with no loss, or none."""

from functools import cache
from types import SimpleNamespace

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from streams import FORMS, message, packets, panning

from ctx_priming_ros.core.errors import FrameError
from ctx_priming_ros.io.streams import StreamDecoder, header_of, is_stream
from ctx_priming_ros.io.streams.h265 import _read_references
from ctx_priming_ros.io.streams.syntax import Bits

COUNT = 60
CODECS = ["h264", "h265"]
STREAMS = [
    ("h264", 10, 0, ""),
    ("h264", 17, 0, "cqm=jvt:slices=2"),  # its counter wraps just where a keyframe comes
    ("h264", 40, 0, ""),
    ("h264", 20, 3, ""),
    ("h265", 10, 0, "open-gop=0:ref=1"),
    ("h265", 17, 0, "scaling-list=default"),
    ("h265", 20, 3, "open-gop=1:temporal-layers=2"),
]
RECOVERING = [  # only their first picture is an IDR
    ("h264", 10, 0, "intra-refresh=1"),
    ("h264", 10, 2, "intra-refresh=1"),
    ("h264", 10, 2, "open-gop=1"),
    ("h264", 10, 3, "open-gop=1:ref=3"),
]


@cache
def sent(codec, *settings):
    return packets(panning(COUNT), codec, *settings)


def decoded(messages, decoder=None):
    decoder = decoder or StreamDecoder()
    pairs = [pair for each in messages for pair in decoder.decode(each)] + decoder.flush()
    return {source.number: frame.bgr(frame.size) for frame, source in pairs}


def messages(form, codec, *settings):
    return [message(form, codec, *packet) for packet in sent(codec, *settings)]


@cache
def intact(*stream):
    return decoded(messages("image", *stream))


def broken(pictures, *stream):
    return [
        number for number, image in pictures.items() if not np.array_equal(image, intact(*stream)[number])
    ]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("stream", STREAMS)
def test_each_frame_comes_in_order_with_its_own_message(form, stream):
    pictures = decoded(messages(form, *stream), decoder := StreamDecoder())
    assert list(pictures) == list(range(COUNT)) and not decoder.losses
    assert all(np.abs(pictures[n].astype(int) - panning(COUNT)[n]).mean() < 9 for n in pictures)
    first = messages(form, *stream)[0]
    assert is_stream(first) and (header_of(first)[0].sec, header_of(first)[1]) == (100, "camera")


@pytest.mark.parametrize("codec", CODECS)
def test_a_frame_is_not_held_back_without_b_frames(codec):
    decoder = StreamDecoder()
    assert all([s for _, s in decoder.decode(each)] == [each] for each in messages("ffmpeg", codec))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("codec", CODECS)
def test_it_waits_for_a_keyframe_on_joining_and_after_a_loss(form, codec):
    received = [each for each in messages(form, codec)[4:] if each.number not in (23, 40)]
    pictures = decoded(received, decoder := StreamDecoder())
    assert list(pictures) == [*range(10, 23), *range(30, 40), *range(50, 60)]
    assert decoder.losses == 2 and not broken(pictures, codec)


@pytest.mark.parametrize("stream", STREAMS)
def test_no_loss_gives_a_broken_picture_and_the_next_keyframe_ends_it(stream):
    group = stream[1]
    lengths = st.sampled_from([1, 2, 16, 32, group, 2 * group]) | st.integers(1, 20)

    def check(form, start, length):
        whole = messages(form, *stream)
        pictures = decoded(whole[:start] + whole[start + length :])
        assert not broken(pictures, *stream)
        key = next((number for number, key, _ in sent(*stream)[start + length :] if key), COUNT)
        assert pictures.keys() >= set(range(key, COUNT))

    check("image", group, 1)
    given(st.sampled_from(list(FORMS)), st.integers(0, COUNT), lengths)(check)()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("stream", STREAMS)
def test_a_whole_group_may_be_lost_straight_after_the_first_message(form, stream):
    whole = messages(form, *stream)
    assert not broken(decoded(whole[:1] + whole[1 + stream[1] :]), *stream)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("stream", STREAMS)
def test_a_slow_cameras_first_step_is_no_loss(form, stream):
    assert len(decoded([message(form, stream[0], *packet, packet[0]) for packet in sent(*stream)])) == COUNT


@pytest.mark.parametrize("sei", [b"", b"\x05\x02\xff\x06"])
@pytest.mark.parametrize("stream", RECOVERING)
def test_h264_resumes_at_a_recovery_point(stream, sei):
    whole = messages("image", *stream)
    for each in whole:  # another message may come first in its unit
        each.data = each.data.replace(b"\0\0\1\6\6", b"\0\0\1\6" + sei + b"\6")
    assert len(intact(*stream)) == COUNT
    for start, end in [(0, 3), (4, 5), (7, 10), (13, 29), (18, 19)]:
        pictures = decoded(whole[:start] + whole[end:])
        assert pictures.keys() >= set(range(50, COUNT)) and not broken(pictures, *stream)


@pytest.mark.parametrize("codec", CODECS)
def test_a_camera_that_jitters_or_skips_frames_before_its_encoder_loses_none(codec):
    seconds = (np.arange(COUNT) + 2 * (np.arange(COUNT) > 24)) / 10
    seconds += np.random.default_rng(0).uniform(-0.03, 0.03, COUNT)
    received = [message("foxglove", codec, *packet, seconds[packet[0]]) for packet in sent(codec)]
    assert len(decoded(received)) == COUNT


@pytest.mark.parametrize(("codec", "sei"), [("h264", b"\x06"), ("h265", b"\x4e\x01")])
def test_a_cameras_faulty_metadata_costs_no_frame(codec, sei):
    received = messages("image", codec)
    for each in received:
        each.data = b"\0\0\1" + sei + b"\0\x05\x08\x12\x34\x56\x78\x80" + each.data
    assert len(decoded(received)) == COUNT


def test_pts_tells_a_stall_from_a_loss_and_stamps_serve_where_it_is_left_at_0():
    stalled = [message("ffmpeg", "h264", *p, p[0] / 10 + 5 * (p[0] > 24)) for p in sent("h264")]
    assert len(decoded(stalled)) == COUNT
    for each in (received := messages("ffmpeg", "h264")):
        each.pts = 0
    assert list(decoded(received[:25] + received[35:])) == [*range(25), *range(40, COUNT)]


@pytest.mark.skipif(av.library_versions["libavcodec"][0] < 61, reason="older x265 builds write a broken SPS")
def test_an_encoder_may_list_its_reference_pictures_once_in_the_sps(tmp_path):
    settings = f"open-gop=0:bitrate=200:multi-pass-opt-rps=1:stats={tmp_path}/stats:pass="
    _, made = (packets(panning(COUNT), "h265", 20, 2, f"{settings}{number}") for number in (1, 2))
    received = [message("image", "h265", *packet) for packet in made]
    whole, decoder = decoded(received), StreamDecoder()
    pictures = decoded(received[:25] + received[27:], decoder)
    assert decoder._headers._sets and len(whole) == COUNT and decoder.losses == 1
    assert all(np.array_equal(image, whole[number]) for number, image in pictures.items())


def test_a_reference_picture_set_may_be_a_shift_of_the_one_before():
    # It is predicted, by a shift of -1. Of -2, -3, 1 and -1, the first is kept unused and the second dropped.
    bits = Bits(bytes([0b1_1_1_01_00_1, 0b1_0000000]))
    base = [(-1, True), (-2, True), (2, True)]
    assert _read_references(bits, [base], in_slice=False) == [(-1, True), (-2, False), (1, True)]


def test_a_rare_colour_matrix_gives_a_picture():
    (picture,) = decoded([message("image", "h264", *sent("h264", 10, 0, "colormatrix=bt2020c")[0])]).values()
    assert np.abs(picture.astype(int) - panning(COUNT)[0]).mean() < 12


def test_a_packet_that_was_cut_gives_no_picture():
    received = messages("image", "h264")
    received[13].data = received[13].data[: len(received[13].data) // 2]
    assert list(decoded(received)) == [*range(13), *range(20, COUNT)]


@pytest.mark.parametrize(("codec", "sets"), [("h264", 2), ("h265", 3)])
def test_parameter_sets_may_come_once_and_by_themselves(codec, sets):
    received = messages("image", codec)
    head = b"\0\0\1".join(received[0].data.split(b"\0\0\1")[: sets + 1]).rstrip(b"\0")
    for each in received:
        each.data = each.data.removeprefix(head)
    pictures = decoded([message("image", codec, 0, False, head), *received[:5], *received[6:]])
    assert list(pictures) == [*range(5), *range(10, COUNT)] and not broken(pictures, codec)


def test_a_camera_may_start_again_with_another_size_and_codec():
    decoder, small = StreamDecoder(), [image[:32, :48].copy() for image in panning(3)]
    received = [message("ffmpeg", "h264", *packet) for packet in packets(small)]
    received += messages("ffmpeg", "h264")[:3] + messages("ffmpeg", "h265")[:3]
    sizes = [frame.size for each in received for frame, _ in decoder.decode(each)]
    assert sizes == [(48, 32)] * 3 + [(96, 64)] * 6


@pytest.mark.parametrize(
    ("codec", "data", "cure"), [("vp9", b"\x82", "H.264 or H.265"), ("h264", b"\0\0\0\2\x65\x88", "Annex B")]
)
def test_what_no_keyframe_can_cure_is_named(codec, data, cure):
    with pytest.raises(FrameError, match=cure):
        StreamDecoder().decode(message("foxglove", codec, 0, True, data))


def test_pictures_are_no_stream():
    assert not is_stream(SimpleNamespace(format="rgb8; jpeg compressed bgr8"))
    assert not is_stream(SimpleNamespace(encoding="bgr8"))
