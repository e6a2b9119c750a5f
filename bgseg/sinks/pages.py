"""Putting scripts, styles, pictures and data into one page."""

import base64
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import cv2

from bgseg.core.arrays import Array
from bgseg.media import pictures


def data_url(picture: Array, lossless: bool) -> str:
    kind, options = (
        ("png", (cv2.IMWRITE_PNG_COMPRESSION, 3)) if lossless else ("jpeg", (cv2.IMWRITE_JPEG_QUALITY, 80))
    )
    return file_url(pictures.encode(picture, f".{kind}", *options), kind)


def file_url(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def page(package: str, title: str, data: Any, scripts: Sequence[str] = ()) -> str:
    """The page in a package's `static` folder, whose `scripts` come before its page.js.

    User text reaches it only as JSON, which the scripts show through `textContent`.
    """

    def read(name: str, owner: str = "bgseg.sinks") -> str:
        return (files(owner) / "static" / name).read_text("utf-8")

    parts = {
        "title": title,
        "style": read("style.css"),
        "body": read("page.html", package),
        "script": read("common.js")
        + read("chart.js")
        + "".join(read(n, package) for n in (*scripts, "page.js")),
        "data": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    }
    return re.sub(r"/\*(\w+)\*/", lambda slot: parts[slot[1]], read("page.html"))
