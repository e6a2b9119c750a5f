"""Certificate verification for HTTPS and RTSPS."""

import re
import socket
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from bgseg.core.errors import ParameterError, option
from bgseg.media.network.deadline import STALL_SECONDS


class _PinnedContext(ssl.SSLContext):
    """Accepts only a server whose leaf certificate is in `pinned_certificates`, under any host name."""

    pinned_certificates: list[bytes]

    def wrap_socket(self, *args: Any, **kwargs: Any) -> ssl.SSLSocket:
        tls_socket = super().wrap_socket(*args, **kwargs)
        if tls_socket.getpeercert(binary_form=True) not in self.pinned_certificates:
            tls_socket.close()
            raise ssl.SSLCertVerificationError
        return tls_socket

    def wrap_bio(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ssl.SSLCertVerificationError  # TLS through an HTTPS proxy would bypass wrap_socket


class TlsConfig:
    """Trusts the certificates in the PEM file `certificate_path`, or else the system's CAs."""

    def __init__(self, certificate_path: Path | None) -> None:
        self._certificate_path = certificate_path
        try:
            self._contexts = [ssl.create_default_context(cafile=certificate_path)]
        except ssl.SSLError:
            raise ParameterError(f"{certificate_path}: holds no certificate in PEM form") from None
        if certificate_path:
            self._contexts[0].verify_flags &= ~ssl.VERIFY_X509_STRICT  # cameras omit many extensions
            context = _PinnedContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname = False
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.load_verify_locations(certificate_path)
            pem_text = certificate_path.read_text("latin-1")
            pem_blocks = re.findall(f"(?s){ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", pem_text)
            context.pinned_certificates = [ssl.PEM_cert_to_DER_cert(block) for block in pem_blocks]
            self._contexts.insert(0, context)

    def connect_verified[T](self, connect: Callable[[ssl.SSLContext], T]) -> T:
        """Call `connect` with each context until one accepts the server's certificate."""
        for context in list(self._contexts):
            try:
                return connect(context)
            except Exception as error:
                if not _is_verification_error(error):
                    raise
                self._contexts.append(self._contexts.pop(0))
        if self._certificate_path:
            raise ConnectionError(
                f"its certificate is not {self._certificate_path}, nor signed by it for this host and date"
            )
        raise ConnectionError(
            "its certificate is not trusted; if it is the camera's own, save it as a PEM file "
            f"and give that to {option('trust_certificate')}"
        )

    def create_ffmpeg_options(self, host: str, port: int, ca_path: Path) -> dict[str, str]:
        """Verify the server, write its trust anchor to `ca_path`, and return options that require it.

        PyAV's GnuTLS looks for the system's CAs at a single path, which most distributions lack.
        """

        def connect(context: ssl.SSLContext) -> dict[str, str]:
            with (
                socket.create_connection((host, port), STALL_SECONDS) as tcp_socket,
                context.wrap_socket(tcp_socket, server_hostname=host) as tls_socket,
            ):
                ca_path.write_text(ssl.DER_cert_to_PEM_cert(tls_socket.get_verified_chain()[-1]))
                fields = dict[str, Any](tls_socket.getpeercert() or {})
            names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
            names += [name for part in fields["subject"] for key, name in part if key == "commonName"]
            expected_name = host if context.check_hostname else next(iter(names), host)
            return {"tls_verify": "1", "ca_file": str(ca_path), "verifyhost": expected_name}

        return self.connect_verified(connect)


def _is_verification_error(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
