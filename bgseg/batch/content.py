"""Content digests that tell whether an input is identical to an earlier one, has grown, or is truncated."""

import bisect
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

MIN_BLOCK_BYTES = 1024
READ_BYTES = 1 << 20
# Muxers rewrite durations, sizes and indices in this part of a file when they close it.
MAX_HEADER_BYTES = 1 << 16


def iterate_blocks(size: int) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) byte offsets of the blocks that cover `size` bytes.

    Each block adds a quarter to the offset, so 1 GB has about 60 blocks, and the complete blocks of a
    truncated copy cover at least 80% of that copy.
    """
    start = 0
    while start < size:
        end = start + max(start // 4, MIN_BLOCK_BYTES)
        yield start, min(end, size)
        start = end


# The first block after the header. Its digest stays the same while a file grows.
KEY_BLOCK_INDEX, KEY_BLOCK = next(
    (index, block)
    for index, block in enumerate(iterate_blocks(2 * MAX_HEADER_BYTES))
    if block[0] >= MAX_HEADER_BYTES
)


class Content:
    """The concatenated bytes of `files`, up to their sizes at construction. Blocks are hashed on demand."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files = files
        self._offsets = [0, *itertools.accumulate(file.stat().st_size for file in files)]
        self._block_digests: dict[tuple[int, int], str] = {}
        self.size = self._offsets[-1]

    def compute_digests(self) -> list[str]:
        """Return the digest of each block."""
        return [self._hash_block(block) for block in iterate_blocks(self.size)]

    def compute_key_digest(self) -> str | None:
        """Return the digest of `KEY_BLOCK`, or None if the content ends before that block does."""
        return self._hash_block(KEY_BLOCK) if self.size >= KEY_BLOCK[1] else None

    def equals(self, size: int, digests: Sequence[str]) -> bool:
        """Return whether this is the content that had `size` bytes and these block `digests`."""
        return self.size == size and self._matches(digests, size, 0, size)

    def extends(self, size: int, digests: Sequence[str]) -> bool:
        """Return whether this is that content with bytes appended. A container's header may differ."""
        header_size = min(MAX_HEADER_BYTES, size // 2) if len(self._files) == 1 else 0
        return self.size > size and self._matches(digests, size, header_size, size)

    def is_prefix_of(self, size: int, digests: Sequence[str]) -> bool:
        """Return whether this is a truncated copy of that content."""
        return MIN_BLOCK_BYTES <= self.size < size and self._matches(digests, size, 0, self.size)

    def _matches(self, digests: Sequence[str], size: int, start: int, end: int) -> bool:
        """Compare the blocks that end in (`start`, `end`], stopping at the first difference."""
        blocks = zip(iterate_blocks(size), digests, strict=False)
        return all(self._hash_block(block) == digest for block, digest in blocks if start < block[1] <= end)

    def _hash_block(self, block: tuple[int, int]) -> str:
        if block not in self._block_digests:
            digest = hashlib.sha256()
            for chunk in self._read_range(*block):
                digest.update(chunk)
            self._block_digests[block] = digest.hexdigest()[:16]
        return self._block_digests[block]

    def _read_range(self, start: int, end: int) -> Iterator[bytes]:
        first_index = bisect.bisect_right(self._offsets, start) - 1
        for index in range(first_index, bisect.bisect_left(self._offsets, end)):
            position = max(start, self._offsets[index])
            remaining = min(end, self._offsets[index + 1]) - position
            with self._files[index].open("rb") as file:
                file.seek(position - self._offsets[index])
                while chunk := file.read(min(remaining, READ_BYTES)):
                    remaining -= len(chunk)
                    yield chunk
