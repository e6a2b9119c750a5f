"""HLS playlists, segments and keys."""

import itertools
from pathlib import Path

import pytest

import bgseg
from tests.helpers import cli
from tests.media import servers
from tests.media.network_helpers import FRAME_COUNT, read_stream, write_hls


@pytest.mark.parametrize(
    "options",
    [
        "-hls_key_info_file key.txt",
        "-hls_flags single_file",
        "-hls_segment_type fmp4",
        "-hls_segment_type fmp4 -hls_flags single_file",
    ],
)
@pytest.mark.parametrize("supports_ranges", [True, False])
def test_encrypted_byte_range_and_fragmented_segments_are_read(options, supports_ranges):
    Path("v.key").write_bytes(bytes(range(16)))
    Path("key.txt").write_text("v.key\nv.key\n")
    write_hls(*options.split())

    def create_response(request):
        if not supports_ranges:
            del request.headers["Range"]
        return servers.serve_file(request)

    with servers.serve_http(create_response) as url:
        assert read_stream(f"{url}/master.m3u8") == (FRAME_COUNT, [])


@pytest.mark.parametrize("index", [0, 2, 3])
def test_a_missing_segment_is_damage(index):
    write_hls()
    Path(f"v{index}.ts").unlink()
    with servers.serve_http(servers.serve_file) as url:
        frame_count, damage = read_stream(f"{url}/v.m3u8")
    assert frame_count == FRAME_COUNT - 10
    assert "404" in damage[0]


def test_a_missing_segment_exits_with_3():
    write_hls()
    Path("v1.ts").unlink()
    with servers.serve_http(servers.serve_file) as url:
        assert "404" in cli("run", f"{url}/master.m3u8", "-m", "mog2", status=3).stderr


def test_a_segment_that_a_live_playlist_skips_is_damage():
    write_hls()
    header = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:"
    first_playlist = f"{header}0\n#EXTINF:1,\nv0.ts\n#EXTINF:1,\nv1.ts\n"
    last_playlist = f"{header}3\n#EXTINF:1,\nv3.ts\n#EXT-X-ENDLIST\n"
    playlists = itertools.chain([first_playlist], itertools.repeat(last_playlist))

    def create_response(request):
        if request.path == "/v.m3u8":
            Path("v.m3u8").write_text(next(playlists))
        return servers.serve_file(request)

    with servers.serve_http(create_response) as url:
        frame_count, damage = read_stream(f"{url}/v.m3u8")
    assert frame_count == FRAME_COUNT - 10
    assert "segment 2" in damage[0]


def test_a_live_playlist_that_disappears_is_a_lost_stream():
    write_hls("-hls_flags", "omit_endlist")

    def create_response(request):
        if request.path == "/v3.ts":
            Path("v.m3u8").unlink()
        return servers.serve_file(request)

    with servers.serve_http(create_response) as url:
        _, damage = read_stream(f"{url}/v.m3u8")
    assert "did not come back" in damage[0]


@pytest.mark.parametrize("name", ["v.m3u8", "master.m3u8"])
def test_segments_are_relative_to_a_redirected_playlist_and_get_its_cookie(name):
    write_hls()
    Path("master.m3u8").write_text(Path("master.m3u8").read_text().replace("v.m3u8", "old/v.m3u8"))

    def create_response(request):
        if request.path == "/old/v.m3u8":
            return 302, {"Location": "/v.m3u8", "Set-Cookie": "session=1; Path=/"}, []
        if request.path.endswith(".ts") and request.headers["Cookie"] != "session=1":
            return 403, {}, []
        return servers.serve_file(request)

    with servers.serve_http(create_response) as url:
        assert read_stream(f"{url}/{'old/' * (name == 'v.m3u8')}{name}") == (FRAME_COUNT, [])


@pytest.mark.parametrize("prefix", ["file://", "file:", "crypto+file://", "concat:"])
def test_a_remote_playlist_opens_no_local_file(prefix):
    write_hls()
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{prefix}{Path.cwd()}/v0.ts\n#EXT-X-ENDLIST\n"
    Path("v.m3u8").write_text(playlist)
    with (
        servers.serve_http(servers.serve_file) as url,
        pytest.raises(bgseg.BgsegError, match="cannot be read"),
    ):
        read_stream(f"{url}/v.m3u8")


def test_a_remote_concat_list_opens_no_local_file():
    write_hls()
    Path("list.mp4").write_text("ffconcat version 1.0\nfile v0.ts\n")
    with (
        servers.serve_http(servers.serve_file) as url,
        pytest.raises(bgseg.BgsegError, match="cannot be read"),
    ):
        read_stream(f"{url}/list.mp4")


def test_only_the_decoded_variant_is_downloaded_to_its_end():
    write_hls()
    Path("w.m3u8").write_text(Path("v.m3u8").read_text().replace(".ts", ".ts?second"))
    Path("master.m3u8").write_text(
        Path("master.m3u8").read_text() + "#EXT-X-STREAM-INF:BANDWIDTH=1\nw.m3u8\n"
    )
    paths = []

    def create_response(request):
        paths.append(request.path)
        return servers.serve_file(request)

    with servers.serve_http(create_response) as url:
        assert read_stream(f"{url}/master.m3u8") == (FRAME_COUNT, [])
    assert "/v3.ts?second" not in paths


def test_a_declared_gap_is_not_damage():
    write_hls()
    playlist = Path("v.m3u8").read_text()
    Path("v.m3u8").write_text(playlist.replace("#EXTINF", "#EXT-X-GAP\n#EXTINF:1,\ngap.ts\n#EXTINF", 1))
    with servers.serve_http(servers.serve_file) as url:
        assert read_stream(f"{url}/v.m3u8") == (FRAME_COUNT, [])
