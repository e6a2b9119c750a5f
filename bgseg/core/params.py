"""Parameter definitions: a frozen dataclass whose fields carry their kind, range and help."""

import dataclasses
import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from bgseg.core.errors import ParameterError


class ParameterType(ABC):
    """What values a parameter takes."""

    metavar = "N"  # stands for a value in `--help`
    is_list = False  # its option may be repeated

    @property
    @abstractmethod
    def allowed(self) -> str: ...

    @abstractmethod
    def parse(self, value: Any) -> Any:
        """From text, a Python value or its own result. Raises ValueError, or a ParameterError to say more."""

    def plain(self, value: Any) -> Any:
        """A parsed value as YAML and JSON can hold it."""
        return list(value) if isinstance(value, tuple) else value

    def bind_base_directory(self, base_directory: Path) -> ParameterType:
        """For values from a file in this folder, against which their paths are taken."""
        return self


@dataclass(frozen=True)
class Number(ParameterType):
    low: float
    high: float
    whole: bool = False
    odd: bool = False
    word: str | None = None  # a word that may stand in place of a number, such as "auto"

    @property
    def allowed(self) -> str:
        noun = "an odd number" if self.odd else "a whole number" if self.whole else "a number"
        return f"{noun} from {self.low:.10g} to {self.high:.10g}" + (f", or {self.word}" if self.word else "")

    def parse(self, value: Any) -> Any:
        text = str(value).strip().lower()
        if text == self.word:
            return text
        number = float(text)
        if not self.low <= number <= self.high:
            raise ValueError
        if self.whole or self.odd:
            if number != math.floor(number) or (self.odd and number % 2 == 0):
                raise ValueError
            return int(number)
        return number


FPS = Number(0.001, 1000)
NOTHING = ("", "none", "null", "~")


class Seconds(Number):
    metavar = "SECONDS"

    def parse(self, value: Any) -> Any:
        return super().parse(str(value).strip().removesuffix("s"))


@dataclass(frozen=True)
class Nullable(ParameterType):
    """Another kind's values, or None."""

    kind: ParameterType

    @property
    def allowed(self) -> str:
        return self.kind.allowed

    @property
    def metavar(self) -> str:  # type: ignore[override]
        return self.kind.metavar

    def parse(self, value: Any) -> Any:
        return None if str(value).strip().lower() in NOTHING else self.kind.parse(value)

    def plain(self, value: Any) -> Any:
        return None if value is None else self.kind.plain(value)


@dataclass(frozen=True)
class Choice(ParameterType):
    options: tuple[Any, ...]

    @property
    def allowed(self) -> str:
        return "one of " + ", ".join(map(str, self.options))

    def parse(self, value: Any) -> Any:
        text = str(value).strip().lower().removesuffix("°").removesuffix(".0")
        return self.options[[str(option) for option in self.options].index(text)]


@dataclass(frozen=True)
class Boolean(ParameterType):
    allowed = "true or false"

    def parse(self, value: Any) -> bool:
        words = ["false", "true", "no", "yes", "off", "on", "0", "1"]
        return words.index(str(value).strip().lower()) % 2 == 1


@dataclass(frozen=True)
class Window(ParameterType):
    largest: int

    @property
    def allowed(self) -> str:
        return f"an odd number from 1 to {self.largest}, or two as ROWSxCOLUMNS"

    def parse(self, value: Any) -> tuple[int, int]:
        sides = [Number(1, self.largest, odd=True).parse(side) for side in items(value, "[x×,]")]
        rows, columns = sides * 2 if len(sides) == 1 else sides
        return rows, columns


@dataclass(frozen=True)
class FuzzyDensities(ParameterType):
    counts: tuple[int, ...]
    word: str | None = None

    @property
    def allowed(self) -> str:
        text = " or ".join(map(str, self.counts)) + " numbers from 0 to below 1, at least two of them above 0"
        return text + (f", or {self.word}" if self.word else "")

    def parse(self, value: Any) -> Any:
        if isinstance(value, str) and value.strip().lower() == self.word:
            return self.word
        numbers = tuple(Number(0, 1).parse(item) for item in items(value, r"\s*[,;]\s*|\s+"))
        # Otherwise no lambda-measure exists.
        if len(numbers) not in self.counts or max(numbers) == 1 or sum(n > 0 for n in numbers) < 2:
            raise ValueError
        return numbers


def items(value: Any, separator: str) -> list[Any]:
    if isinstance(value, str):
        return re.split(separator, value.lower().strip(" []()"))
    return list(value) if isinstance(value, Iterable) else [value]


class Parameter(NamedTuple):
    """The definition of one field of a `ConfigSection` class."""

    key: str  # the external name: in YAML, options, Python keywords, saved models and batch records
    attribute: str  # the field's identifier, which can be renamed freely
    default: Any
    kind: ParameterType
    help: str


def param(key: str, default: Any, kind: ParameterType, help: str) -> Any:
    """Declare a field of a `ConfigSection` dataclass. `key` is its external name, which must never change."""
    return dataclasses.field(default=default, metadata={"key": key, "kind": kind, "help": help})


def parse_value(key: str, kind: ParameterType, value: Any) -> Any:
    try:
        return kind.parse(value)
    except ParameterError:
        raise
    except ValueError:
        pass
    shown = ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    hint = " (write decimals with a point, not a comma)" if re.search(r"\d,\d|\b0, \d\d", shown) else ""
    raise ParameterError(f"{key} must be {kind.allowed}, not {shown[:60]!r}{hint}")


@dataclass(frozen=True)
class ConfigSection:
    """The base of every parameter set. Values are converted and checked on construction."""

    def __post_init__(self) -> None:
        for parameter in self.list_parameters():
            value = parse_value(parameter.key, parameter.kind, getattr(self, parameter.attribute))
            object.__setattr__(self, parameter.attribute, value)
        self.check()

    @classmethod
    def list_parameters(cls) -> list[Parameter]:
        fields = dataclasses.fields(cls)
        return [Parameter(attribute=field.name, default=field.default, **field.metadata) for field in fields]

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Return the defaults, overridden by those of `values` whose external keys this class has."""
        return cls(**cls._to_attributes(values))

    def replace_values(self, values: Mapping[str, Any]) -> Self:
        """Return a copy, overridden by those of `values` whose external keys this class has."""
        return dataclasses.replace(self, **self._to_attributes(values))

    @classmethod
    def _to_attributes(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        return {p.attribute: values[p.key] for p in cls.list_parameters() if p.key in values}

    def to_dict(self) -> dict[str, Any]:
        """Return plain values by external key."""
        return {p.key: p.kind.plain(getattr(self, p.attribute)) for p in self.list_parameters()}

    def check(self) -> None:
        """Refuse values that are allowed alone, but not together."""


def plain_key(key: str) -> str:
    """What the spellings of a key have in common: `αb`, `alpha_b` and `Alpha B` are one."""
    key = unicodedata.normalize("NFKC", key).casefold()
    for letter, name in (("α", "alpha"), ("θ", "theta"), ("μ", "mu")):
        key = key.replace(letter, name)
    return re.sub(r"[\s_-]", "", key)
