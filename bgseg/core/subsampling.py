"""Which frames a look ahead needs. They thin out as it goes on, since the input's length is not known."""

from collections.abc import Generator, Iterable, Iterator

MOST_SAMPLES = 48  # whenever there are this many, every other one goes, and the step doubles


def step_at(index: int) -> int:
    return 1 << (index // MOST_SAMPLES).bit_length()


def indices() -> Iterator[int]:
    index = 0
    while True:
        yield index
        index += step_at(index)


def subsample_exponentially[T](items: Iterable[T]) -> Generator[T]:
    return (item for index, item in enumerate(items) if index % step_at(index) == 0)
