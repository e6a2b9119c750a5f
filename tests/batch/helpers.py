"""Helpers for the tests of batches."""

import hashlib
import json
from pathlib import Path

from tests.helpers import cli


def run_batch(*arguments, **options):
    """Run a batch with events into `out`, and return its messages."""
    return cli("batch", *arguments, "-o", "out", "--events", **options).stderr


def read_outputs(directory="out"):
    """Return the content of each mask video, clip and thumbnail, by relative path."""
    files = (path for path in Path(directory).rglob("*") if path.suffix in (".mkv", ".mp4", ".jpg"))
    return {path.relative_to(directory): path.read_bytes() for path in files}


def write_unversioned_record(path, omitted_keys=()):
    """Rewrite the record of a video as bgseg 0.2 wrote it, or with `omitted_keys` as 0.1 did."""
    fields = json.loads(path.read_bytes())
    video = Path(fields["path"])
    entries = [(video.stat().st_size, video.stat().st_mtime_ns, video.name)]
    digest = hashlib.sha256(json.dumps(entries).encode()).hexdigest()
    fields["fingerprint"] = hashlib.sha256(digest.encode()).hexdigest()
    fields["holder"] = [video.parent.stat().st_dev, video.parent.stat().st_ino]
    for key in ("format", "size", "digests", "labels_digest", "is_linked", *omitted_keys):
        del fields[key]
    path.write_text(json.dumps(fields))
