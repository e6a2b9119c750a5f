"""Certificate verification for HLS over HTTPS and for RTSPS."""

import contextlib

import pytest

import bgseg
from bgseg.media.network.tls import TlsConfig
from tests.media import servers
from tests.media.network_helpers import FRAME_COUNT, encode_video, read_stream, write_hls

for_each_scheme = pytest.mark.parametrize("scheme", ["https", "rtsps"])


@contextlib.contextmanager
def serve_video(scheme):
    if scheme == "rtsps":
        with servers.recorder(encode_video("h264"), says_bye=True, is_secure=True) as url:
            yield url
    else:
        write_hls()
        with servers.serve_http(servers.serve_file, is_secure=True) as url:
            yield f"{url}/master.m3u8"


@for_each_scheme
def test_a_self_signed_certificate_must_be_given(scheme):
    servers.certificate("camera")
    with serve_video(scheme) as url:
        assert read_stream(url, trust_certificate="camera.pem") == (FRAME_COUNT, [])
        with pytest.raises(bgseg.BgsegError, match="not trusted"):
            read_stream(url)


@for_each_scheme
def test_a_leaf_certificate_is_accepted_under_any_host_name_but_its_ca_is_not(scheme):
    servers.create_certificate_chain("DNS:camera.invalid")
    with serve_video(scheme) as url:
        assert read_stream(url, trust_certificate="leaf.pem") == (FRAME_COUNT, [])
        with pytest.raises(bgseg.BgsegError, match=r"is not .*ca\.pem"):
            read_stream(url, trust_certificate="ca.pem")


@for_each_scheme
def test_a_ca_is_accepted_for_the_host_that_the_leaf_names(scheme):
    servers.create_certificate_chain("IP:127.0.0.1")
    with serve_video(scheme) as url:
        assert read_stream(url, trust_certificate="ca.pem") == (FRAME_COUNT, [])


@for_each_scheme
def test_the_system_cas_are_trusted_by_default(scheme, monkeypatch):
    servers.create_certificate_chain("IP:127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    with serve_video(scheme) as url:
        assert read_stream(url) == (FRAME_COUNT, [])


@for_each_scheme
def test_the_system_cas_require_the_host_name(scheme, monkeypatch):
    servers.create_certificate_chain("DNS:camera.invalid")
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    with serve_video(scheme) as url, pytest.raises(bgseg.BgsegError, match="not trusted"):
        read_stream(url)


@pytest.mark.parametrize("override", [{"ca_file": "other.pem"}, {"verifyhost": "other.invalid"}])
def test_ffmpeg_verifies_its_own_rtsps_connection(override, monkeypatch):
    servers.certificate("camera")
    servers.certificate("other")
    create_options = TlsConfig.create_ffmpeg_options
    monkeypatch.setattr(TlsConfig, "create_ffmpeg_options", lambda *args: create_options(*args) | override)
    with serve_video("rtsps") as url, pytest.raises(bgseg.BgsegError, match="cannot be read"):
        read_stream(url, trust_certificate="camera.pem")
