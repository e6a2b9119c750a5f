"""Test videos for network streams, and a function that reads a stream."""

import bgseg
from tests.helpers import ffmpeg

FRAME_COUNT = 40
_SOURCE = ["-f", "lavfi", "-i", "testsrc=d=4:r=10:s=64x48"]
_ENCODER = ["-pix_fmt", "yuv420p", "-c:v", "libx264", "-bf", 0, "-g", 10, "-b:v", "200k"]


def encode_video(container):
    return ffmpeg(*_SOURCE, *_ENCODER, "-f", container, "-")


def write_hls(*options):
    """Write v.m3u8 with four segments of ten frames, and master.m3u8."""
    ffmpeg(
        *_SOURCE, *_ENCODER, "-f", "hls", "-hls_time", 1, "-master_pl_name", "master.m3u8", *options, "v.m3u8"
    )


def read_stream(url, **options):
    """Return the frame count and the damage."""
    source = bgseg.read(url, **{"retry": 0} | options)
    return sum(1 for _ in source), source.damage


def add_login(url, login):
    return url.replace("://", f"://{login}@", 1)
