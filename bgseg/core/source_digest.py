"""A digest of bgseg's source code, for caches that are valid only with the code that wrote them."""

import functools
import hashlib
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parent.parent


@functools.cache
def compute_source_digest() -> str:
    """Return the SHA-256 digest of all the package's modules."""
    sources = (path.read_bytes() for path in sorted(PACKAGE_DIRECTORY.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()
