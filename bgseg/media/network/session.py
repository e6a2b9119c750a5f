"""HTTP requests: redirects, proxies, cookies and authentication."""

import re
import ssl
import urllib.request
from contextlib import suppress

import httpx2

from bgseg.core.stream_url import StreamUrl
from bgseg.media.network.deadline import STALL_SECONDS, Deadline
from bgseg.media.network.tls import TlsConfig

HTTP_ERRORS = (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL)
MAX_REDIRECTS = 10
_HEADERS = {"User-Agent": "bgseg", "Accept": "*/*", "Accept-Encoding": "identity"}


class HttpSession:
    """Uses transports directly, because `httpx2.Client` logs each URL with its query."""

    def __init__(self, address: StreamUrl, tls: TlsConfig, deadline: Deadline) -> None:
        self.url = address.reveal(login=False)
        self.deadline = deadline
        self._credentials = address.reveal_login()
        self._tls = tls
        self._auth = httpx2.Auth()
        self._cookies = httpx2.Cookies()
        self._transports: dict[tuple[ssl.SSLContext, str | None], httpx2.HTTPTransport] = {}

    def fetch_response(self, url: str, byte_range: str = "") -> httpx2.Response:
        """Return a 2xx response with an unread body. Credentials go only to the origin of `self.url`."""
        headers = _HEADERS | ({"Range": f"bytes={byte_range}"} if byte_range else {})
        extensions = {"timeout": httpx2.Timeout(STALL_SECONDS).as_dict()}
        for _ in range(MAX_REDIRECTS + 1):
            request = httpx2.Request("GET", url, headers=headers, extensions=extensions)
            is_same_origin = request.url.origin == httpx2.URL(self.url).origin
            response = self._send_request(next(self._auth.auth_flow(request)) if is_same_origin else request)
            if response.status_code == 401 and is_same_origin and self._answer_challenge(request, response):
                response.close()
                response = self._send_request(request)
            if response.is_success:
                return response
            response.close()
            if not response.has_redirect_location:
                raise OSError(f"HTTP error {response.status_code} {response.reason_phrase}")
            url = str(request.url.join(response.headers["Location"]))
        raise OSError(f"more than {MAX_REDIRECTS} HTTP redirects")

    def _answer_challenge(self, request: httpx2.Request, response: httpx2.Response) -> bool:
        """Authorize `request` for the first supported Digest challenge, or else for a Basic one."""
        if not self._credentials:
            return False
        header = response.headers.get("WWW-Authenticate", "")
        challenges = re.split(r"(?i),\s*(?=(?:digest|basic)(?:\s|$))", header)
        for challenge in challenges:
            auth = httpx2.DigestAuth(*self._credentials)
            flow = auth.auth_flow(request)
            next(flow)
            with suppress(StopIteration, ValueError, NotImplementedError, httpx2.ProtocolError):
                flow.send(httpx2.Response(401, headers={"WWW-Authenticate": challenge}))
                self._auth = auth
                return True
        if is_basic := any(challenge.lower().startswith("basic") for challenge in challenges):
            self._auth = httpx2.BasicAuth(*self._credentials)
            next(self._auth.auth_flow(request))
        return is_basic

    def _send_request(self, request: httpx2.Request) -> httpx2.Response:
        self.deadline.check_expiry()
        self._cookies.set_cookie_header(request)
        proxy = urllib.request.getproxies().get(request.url.scheme)
        if not proxy or urllib.request.proxy_bypass(request.url.netloc.decode()):
            proxy = None
        elif "://" not in proxy:
            proxy = f"http://{proxy}"

        def connect(context: ssl.SSLContext) -> httpx2.Response:
            if (context, proxy) not in self._transports:
                self._transports[context, proxy] = httpx2.HTTPTransport(verify=context, proxy=proxy)
            return self._transports[context, proxy].handle_request(request)

        response = self._tls.connect_verified(connect)
        response.request = request
        self._cookies.extract_cookies(response)
        return response

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()
