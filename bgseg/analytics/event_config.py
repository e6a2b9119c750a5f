"""The parameters of motion events. The command line reads them, so nothing heavy is imported here."""

from dataclasses import dataclass

from bgseg.core.params import ConfigSection, Seconds, param


@dataclass(frozen=True)
class EventConfig(ConfigSection):
    min_length: float = param("min_length", 0.2, Seconds(0, 3600), "seconds; a shorter event is dropped")
    merge_gap: float = param("gap", 2, Seconds(0, 3600), "seconds; a pause up to this long joins two events")
    stationary_timeout: float = param(
        "linger", 60, Seconds(0, 86400), "seconds for which an object that has arrived keeps its event open"
    )
    padding: float = param("padding", 2, Seconds(0, 3600), "seconds before and after an event, in its clip")
