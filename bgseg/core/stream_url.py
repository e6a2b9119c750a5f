"""A stream's address, as a value that can only be shown masked."""

import os
import re
from urllib.parse import quote, unquote

SCHEME = re.compile(r"\s*([a-z][a-z\d+.-]+)://", re.IGNORECASE)
# A slip of the finger must not get a password printed as the name of a missing file.
_MISTYPED = re.compile(r"\W*(https?|rtsps?|rtmps?)\W|[^/\\\s:]{2,}:.*@|[\w.-]+(:\d+)?/.*\?.*=", re.IGNORECASE)
_HOST = r"(?:\[[\w:.%]+\]|[\w.-]+)(?::\d*)?"
_PLAIN = re.compile(rf"(?:([^/?]*)@)?({_HOST})([/?].*)?", re.DOTALL)
_LONG_LOGIN = re.compile(rf"(.*)@({_HOST})([/?#].*)?", re.DOTALL)  # its password holds / or ?
_URL_CHARACTERS = "%/:=&?~+!$,;'@()*[]"
PASSWORD_VARIABLE = "BGSEG_STREAM_PASSWORD"  # applies to a URL with a user name and no password
SHORTEST_SECRET = 4  # hiding every "1" of `channel=1` would garble the messages


class StreamUrl:
    """Passwords are taken as people type them, with spaces, `#`, `@` or `/`, or percent-encoded."""

    def __init__(self, text: str) -> None:
        self._text = text = text.strip()
        scheme = SCHEME.match(text)
        self.scheme = scheme[1].lower() if scheme else ""
        start = scheme.end() if scheme else 0
        parts = _PLAIN.fullmatch(text, start)
        if not (parts and re.search(r"\.|\[|^localhost", parts[2])):  # `admin:12/ab@camera` is no port 12
            parts = _LONG_LOGIN.fullmatch(text, start) or parts
        login, self._host, self._rest = parts.groups("") if parts else ("", "", "")
        self._user, separator, self._password = map(unquote, login.partition(":"))
        if self._user and not separator:
            self._password = os.environ.get(PASSWORD_VARIABLE, "")
        spans = _secret_spans(text, start)
        hidden = {index for first, last in spans for index in range(first, last)}
        self._masked = re.sub("\0+", "***", "".join("\0" if i in hidden else c for i, c in enumerate(text)))
        secrets = {text[first:last] for first, last in spans if last - first >= SHORTEST_SECRET}
        self._secrets = secrets | {self._password} - {""}

    @staticmethod
    def is_one(name: str) -> bool:
        """A path that exists is never an address."""
        return bool(SCHEME.match(name) or _MISTYPED.match(name)) and not os.path.exists(name)

    @staticmethod
    def shown(name: str) -> str:
        """Any input's name, less its secrets."""
        return str(StreamUrl(name)) if StreamUrl.is_one(name) else name

    @property
    def has_host(self) -> bool:
        return bool(self._host)

    def __str__(self) -> str:
        return self._masked

    def __repr__(self) -> str:
        return f"Address({self._masked!r})"

    def hide(self, text: str) -> str:
        """Another program's words, which may quote any part of the address."""
        for spelling in (self._text, self.reveal(), self.reveal(login=False)):
            text = text.replace(spelling, self._masked)
        forms = {form for s in self._secrets for form in (s, unquote(s), quote(s), quote(s, _URL_CHARACTERS))}
        for secret in sorted(forms, key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
        return text

    def reveal(self, login: bool = True) -> str:
        """The well-formed address, for whatever connects to it and for nothing else."""
        rest = self._rest if "?" in self._rest else self._rest.partition("#")[0]
        who = f"{quote(self._user, '')}:{quote(self._password, '')}@" if login and self._user else ""
        return f"{self.scheme}://{who}{self._host}{quote(os.fsencode(rest), _URL_CHARACTERS)}"

    def reveal_login(self) -> tuple[str, str] | None:
        return (self._user, self._password) if self._user else None


def _secret_spans(text: str, start: int) -> list[tuple[int, int]]:
    """What is secret under any reading: the password, a lone token before `@`, and every value."""
    patterns = (
        r"^[^:]*:(.*)@",
        r"^([^:/?]*)@",
        r"=([^&]*)",  # some recorders take them in the path: /user=admin_password=x_channel=1
        r"[?&]([^&=]+)(?=&|$)",
    )
    matches = (match for pattern in patterns for match in re.finditer(pattern, text[start:], re.DOTALL))
    return [(start + match.start(1), start + match.end(1)) for match in matches]
