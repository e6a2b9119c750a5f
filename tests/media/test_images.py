"""Image directories, JPEG damage, and TIFF pixel formats and metadata."""

import io
import struct
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import simplejpeg
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import bgseg
from bgseg.core import limits
from bgseg.evaluation.discovery import discover
from bgseg.media import listing, pictures
from tests.helpers import cli, moving_square, names, texture, write_folder

FRAMES = moving_square(40)[0]
COLOUR = texture((48, 64))
GREY = COLOUR[..., 0]
HYPERSTACK = np.random.default_rng(0).integers(0, 256, (6, 3, 2, 16, 24), np.uint8)  # TZCYX
STACK = HYPERSTACK[:, 0, 0]


def read_images(path, **options):
    return np.array([frame.image for frame in bgseg.read(path, **options)])


def read_numbers(path):
    return [frame.number for frame in bgseg.read(path)]


def read_times(path, **options):
    return [frame.time for frame in bgseg.read(path, **options)]


def encode_jpeg(mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(COLOUR).convert(mode).save(file, **{"format": "JPEG"} | options)
    return file.getvalue()


def test_exif_rotation_is_applied():
    exif = b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<HHHIII", 1, 0x112, 3, 1, 6, 0)
    jpeg = cv2.imencode(".jpg", FRAMES[0])[1].tobytes()
    Path("1.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    assert read_images(".").shape == (1, 64, 48, 3)


def test_a_folder_is_its_dominant_series_in_natural_order():
    write_folder("f", FRAMES[:4], "{}.PNG", [1, 2, 10, 30])
    write_folder("f", FRAMES[:5], "gt{}.png")
    for junk in ("Thumbs.db", "._1.png", "ROI.bmp"):
        Path("f", junk).write_bytes(b"junk")
    assert np.array_equal(read_images("f"), FRAMES[:4])
    assert "left out 6 images" in cli("run", "f", "-o", "out").stderr
    assert names("out") == [f"bin{number:06d}.png" for number in (1, 2, 10, 30)]


@pytest.mark.parametrize(
    ("stems", "expected"),
    [
        (["5_cam1", "6_cam1", "9_cam1"], [5, 6, 9]),
        (["2024-05-01_12-00-58", "2024-05-01_12-00-59", "2024-05-01_12-01-00"], [1, 2, 3]),
        (["a7_59", "a8_03", "a9_04"], [7, 8, 9]),
        (["frame_0100_cam1"], [100]),
    ],
)
def test_frames_take_the_last_number_that_rises(stems, expected):
    assert read_numbers(write_folder("f", FRAMES[: len(stems)], "{}.png", stems)) == expected


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 3), min_size=1, max_size=6, unique=True))
def test_frame_numbers_always_rise(fields):
    found = listing.frame_numbers([Path("{}-{}_{}.png".format(*field)) for field in sorted(fields)])
    assert found == sorted(set(found))
    assert len(found) == len(fields)


@pytest.mark.parametrize("suffix", sorted(listing.IMAGE_SUFFIXES))
def test_the_size_is_read_from_the_header(suffix, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SIDE", 300)
    monkeypatch.setattr(cv2, "imdecode", lambda *_: None)
    monkeypatch.setattr(simplejpeg, "decode_jpeg", None)
    monkeypatch.setattr(tifffile.TiffPage, "asarray", None)
    path = Path(f"1{suffix}")
    picture = texture((67, 301))[..., 0] if suffix in (".pgm", ".pbm") else texture((67, 301))
    for options in ([], [cv2.IMWRITE_WEBP_QUALITY, 50], [cv2.IMWRITE_JPEG_PROGRESSIVE, 1]):
        data = cv2.imencode(suffix, picture, options)[1].tobytes()
        path.write_bytes(data)
        with pytest.raises(bgseg.BgsegError, match="301x67 is over the limit"):
            pictures.decode_deep(path)
        path.write_bytes(data[:3])
        with pytest.raises(bgseg.BgsegError, match="not a readable image"):
            pictures.decode_deep(path)


def test_a_huge_image_is_refused_before_it_is_decoded(monkeypatch):
    small = cv2.imencode(".png", FRAMES[0])[1].tobytes()
    Path("1.png").write_bytes(small[:16] + struct.pack(">II", 20000, 20000) + small[24:])
    monkeypatch.setattr(cv2, "imdecode", None)
    for job in (
        lambda: read_images("."),
        lambda: bgseg.create(roi="1.png"),
        lambda: bgseg.evaluate(".", "."),
    ):
        with pytest.raises(bgseg.BgsegError, match="20000x20000 is over the limit"):
            job()


def test_an_unreadable_image_is_skipped_and_reported():
    folder = write_folder("f", FRAMES[:5], "{}.jpg")
    (folder / "3.jpg").write_bytes((folder / "3.jpg").read_bytes()[:900])
    assert "3.jpg" in cli("run", folder, "-o", "out", status=3).stderr
    assert names("out") == [f"bin{number:06d}.png" for number in (1, 2, 4, 5)]


def test_a_folder_that_changes_size_is_refused(folder):
    cv2.imwrite("frames/in000007.png", texture((9, 9)))
    assert "in000007.png" in cli("run", folder, status=1).stderr
    assert names() == ["frames"]


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_images_share_one_scale(bits):
    grey = np.array([texture((20, 20), mean=mean, contrast=5)[..., 0] for mean in (20, 200, 90)])
    write_folder("f", grey.astype(np.uint16) << (bits - 8))
    assert np.array_equal(read_images("f")[..., 0], grey)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"mode": "L"}, {"mode": "CMYK"}], ids=str)
@pytest.mark.parametrize("filler", [b"\0", b"U", b"\xff", b""], ids=str)
def test_corrupt_jpeg_is_damage(options, filler, capfd):
    data = encode_jpeg(quality=95, **options)
    middle = len(data) // 2
    Path("1.jpg").write_bytes(data)
    Path("2.jpg").write_bytes(data[:middle] + filler * (len(data) - middle - 2) + data[-2:])
    source = bgseg.read(".")
    assert [frame.number for frame in source] == [1]
    assert "2.jpg" in source.damage[0]
    assert not capfd.readouterr().err


JPEG = encode_jpeg()
HEALTHY_JPEGS = {
    "progressive": encode_jpeg(progressive=True),
    "grey": encode_jpeg("L"),
    "cmyk": encode_jpeg("CMYK"),
    "mpo": encode_jpeg(format="MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))]),
    "malformed exif": encode_jpeg(exif=b"Exif\0\0II*\0\x08\0\0\0\x09\0"),
    "trailing bytes": JPEG + b"trailer" * 99,
    "zero padding": JPEG[:-2] + bytes(300) + JPEG[-2:],
    "alignment padding": JPEG[:-2] + b"abcde" + JPEG[-2:],
    "header padding": JPEG[:20] + bytes(30) + JPEG[20:],
    "jfif version": JPEG[:11] + b"\3" + JPEG[12:],
}


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")  # pytest resets the filter that the module installs
@pytest.mark.parametrize("name", HEALTHY_JPEGS)
def test_healthy_jpeg_matches_opencv(name, capfd):
    Path("1.jpg").write_bytes(HEALTHY_JPEGS[name])
    images = read_images(".")
    assert not capfd.readouterr().err
    assert np.array_equal(images, [cv2.imread("1.jpg")])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("name", "mode"), [("1.jpg", "RGB"), ("1.tif", "RGB"), ("1.tif", "YCbCr")])
def test_orientation_is_applied(orientation, name, mode):
    image = Image.fromarray(COLOUR).convert(mode)
    image.save(name)
    expected = Image.fromarray(read_images(".")[0])
    expected.getexif()[274] = orientation
    image.save(name, exif=expected.getexif())
    assert np.array_equal(read_images(".")[0], ImageOps.exif_transpose(expected))


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        *(("1", compression) for compression in ("raw", "group3", "group4", "tiff_ccitt")),
        *((mode, "tiff_lzw") for mode in ("L", "LA", "P", "RGB", "CMYK", "YCbCr", "LAB")),
        *((mode, "jpeg") for mode in ("L", "RGB", "YCbCr", "CMYK")),
        ("RGB", "packbits"),
    ],
)
def test_tiff_stack_matches_opencv(mode, compression):
    first, second = (Image.fromarray(image).convert(mode) for image in (COLOUR, ~COLOUR))
    first.save("s.tif", compression=compression, save_all=True, append_images=[second])
    assert np.array_equal(read_images("s.tif"), cv2.imreadmulti("s.tif", flags=cv2.IMREAD_COLOR)[1])


DEEP = COLOUR * np.uint16(257)
TIFF_FORMATS = {
    "planar": (np.moveaxis(DEEP[..., ::-1], 2, 0), {"photometric": "rgb", "planarconfig": "separate"}, DEEP),
    "miniswhite": (~DEEP[..., 0], {"photometric": "miniswhite", "byteorder": ">"}, DEEP[..., 0]),
    "alpha": (np.dstack([COLOUR[..., ::-1], GREY]), {"photometric": "rgb"}, COLOUR),
    "predictor": (GREY / 2, {"compression": "zlib", "predictor": True}, GREY / 2),
    "4 bits": (GREY >> 4, {"bitspersample": 4}, (GREY >> 4) * 17),
}


@pytest.mark.parametrize("name", TIFF_FORMATS)
def test_tiff_pixel_formats(name):
    stored, options, expected = TIFF_FORMATS[name]
    tifffile.imwrite("1.tif", stored, **options)
    assert np.array_equal(pictures.decode_deep(Path("1.tif")), expected)


def test_tiff_region_excludes_transparent_pixels():
    is_inside = GREY > 100
    tifffile.imwrite("r.tif", np.dstack([np.ones_like(COLOUR), is_inside * np.uint8(255)]), photometric="rgb")
    assert np.array_equal(pictures.read_grey(Path("r.tif")), is_inside)


@pytest.mark.parametrize(
    ("kind", "axes"), [("imagej", "TZCYX"), ("ome", "TZCYX"), ("ome", "CTZYX"), ("ome", "ZCTYX")]
)
def test_hyperstack_uses_one_channel_and_slice(kind, axes):
    stored = np.einsum(f"TZCYX->{axes}", HYPERSTACK)
    tifffile.imwrite("s.tif", stored, photometric="minisblack", metadata={"axes": axes}, **{kind: True})
    assert np.array_equal(read_images("s.tif")[..., 0], STACK)
    assert sorted(bgseg.read("s.tif").notices) == ["using Z slice 1 of 3", "using channel 1 of 2"]


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_only_axis_is_time(kind):
    for axes in ("TYX", "ZYX", "CYX"):
        tifffile.imwrite("s.tif", STACK, metadata={"axes": axes}, **{kind: True})
        assert np.array_equal(read_images("s.tif")[..., 0], STACK)
    tifffile.imwrite("s.tif", np.array(FRAMES)[..., ::-1], metadata={"axes": "TYXS"}, **{kind: True})
    assert np.array_equal(read_images("s.tif"), FRAMES)


def test_multichannel_images_form_one_sequence():
    Path("d").mkdir()
    for index, image in enumerate(HYPERSTACK[:, 0], start=5):
        tifffile.imwrite(f"d/t{index}.tif", image, imagej=True, metadata={"axes": "CYX"})
    assert np.array_equal(read_images("d")[..., 0], STACK)
    assert read_numbers("d") == list(range(5, 11))
    assert discover(Path("d")).inputs == [Path("d")]


@pytest.mark.parametrize(
    ("kind", "metadata", "interval"),
    [
        ("imagej", {"finterval": 2}, 2),
        ("imagej", {"finterval": 50, "tunit": "ms"}, 0.05),
        ("imagej", {"finterval": 2, "tunit": "min"}, 120),
        ("imagej", {"finterval": 2, "tunit": "generation"}, 0.04),
        ("imagej", {"finterval": -1}, 0.04),
        ("imagej", {"fps": 10}, 0.1),
        ("ome", {"TimeIncrement": 2}, 2),
        ("ome", {"TimeIncrement": 500, "TimeIncrementUnit": "µs"}, 0.0005),
        ("ome", {"TimeIncrement": 2, "Plane": {"DeltaT": [0] * 6}}, 2),
    ],
    ids=str,
)
def test_frame_interval_continues_across_stacks(kind, metadata, interval):
    for name in ("1.tif", "2.tif"):
        tifffile.imwrite(name, STACK, metadata={"axes": "TYX"} | metadata, **{kind: True})
    assert read_times(".") == pytest.approx(np.arange(12) * interval)
    assert bgseg.read(".").fps == pytest.approx(1 / interval)
    assert read_times(".", fps=4) == pytest.approx(np.arange(12) / 4)


def test_ome_plane_times():
    planes = {"DeltaT": [1000, 1100, 2000, 2100, 5000, 5100], "DeltaTUnit": ["ms"] * 6}
    tifffile.imwrite("s.tif", HYPERSTACK[:3, 0], ome=True, metadata={"axes": "TCYX", "Plane": planes})
    assert read_times("s.tif") == [0, 1, 4]


def test_longest_ome_series_is_used():
    with tifffile.TiffWriter("s.tif", ome=True) as file:
        file.write(GREY)
        file.write(STACK, metadata={"axes": "TYX"})
    assert np.array_equal(read_images("s.tif")[..., 0], STACK)
    assert bgseg.read("s.tif").notices == ["using OME series 2 of 2"]


def test_ome_planes_in_other_files_are_ignored():
    blocks = (
        f'<TiffData FirstC="{index}" PlaneCount="6"><UUID FileName="{index}.tif">id{index}</UUID></TiffData>'
        for index in range(2)
    )
    xml = (
        '<?xml version="1.0"?><OME><Image><Pixels DimensionOrder="XYTCZ" SizeT="6" SizeC="2" SizeZ="1">'
        f"{''.join(blocks)}</Pixels></Image></OME>"
    )
    for index in range(2):
        tifffile.imwrite(f"{index}.tif", HYPERSTACK[:, 0, index], description=xml, metadata=None)
    assert np.array_equal(read_images("1.tif")[..., 0], HYPERSTACK[:, 0, 1])
    assert bgseg.read("1.tif").notices == ["using channel 2 of 2"]


@pytest.mark.parametrize("byte_order", "<>")
def test_imagej_stack_with_one_ifd(byte_order):
    options = {"imagej": True, "truncate": True, "byteorder": byte_order, "metadata": {"axes": "TZCYX"}}
    tifffile.imwrite("s.tif", HYPERSTACK.astype(np.uint16) << 8, **options)
    assert np.array_equal(read_images("s.tif")[..., 0], STACK)


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"compression": "lzw"}], ids=str)
@pytest.mark.parametrize("fraction", [0.5, 0.995])
def test_truncated_stack_keeps_readable_frames(options, fraction):
    stack = np.array(FRAMES)[..., 0]
    tifffile.imwrite("s.tif", stack, **options)
    data = Path("s.tif").read_bytes()
    Path("s.tif").write_bytes(data[: int(len(data) * fraction)])
    source = bgseg.read("s.tif")
    images = [frame.image[..., 0] for frame in source]
    assert len(images) >= 40 * fraction - 3
    assert np.array_equal(images, stack[: len(images)])
    assert source.damage


@pytest.mark.parametrize("options", [{"imagej": True, "truncate": True}, {"ome": True}], ids=str)
def test_truncation_of_an_unused_channel_or_of_ome_xml_is_damage(options):
    tifffile.imwrite("s.tif", HYPERSTACK, metadata={"axes": "TZCYX"}, **options)
    Path("s.tif").write_bytes(Path("s.tif").read_bytes()[:-100])
    source = bgseg.read("s.tif")
    list(source)
    assert "truncated" in source.damage[0]


def test_tifffile_log_is_not_printed():
    tifffile.imwrite("s.tif", np.array(FRAMES), compression="zlib")
    data = Path("s.tif").read_bytes()
    Path("s.tif").write_bytes(data[: len(data) // 2])
    assert "tifffile" not in cli("run", "s.tif", status=3).stderr


def test_other_formats_do_not_import_tifffile(folder):
    code = f"import bgseg, sys; list(bgseg.read('{folder}')); sys.exit('tifffile' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
