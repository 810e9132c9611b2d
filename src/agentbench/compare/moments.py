"""Finds dates and times in text, and says which are a run's own."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, cached_property
from typing import Any

# A container's clock and the runner's may differ a little.
_SLACK = timedelta(seconds=2)
_SLACK_WITHOUT_END = timedelta(seconds=60)
_ROUND_SECONDS = 300
_NEAR_SECONDS = 86_400
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_WEEKDAY = r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
# A log's milliseconds. Elsewhere, what follows a comma may be the next column of a table.
_LOGGED = r",\d{3}(?=\]| [-|\[]|[ :](?:DEBUG|INFO|WARN|ERROR|CRITICAL))"
_TIME = (
    rf"\d\d?:\d\d(?::\d\d(?:\.\d+|{_LOGGED})?)?(?:[ \u202f]?[AaPp][Mm]\b)?"
    r"(?:Z\b| ?(?:UTC|GMT)(?:[+-]\d\d:?\d\d)?| ?[+-]\d\d(?::00|:30|:45|00|30|45)\b)?"
)
_DATE = (
    r"(?P<iso>\d{4}([-/.])\d\d?\2\d\d?|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일])"
    r"|(?P<local>\d\d?([-/.])\d\d?\4(?:\d{4}|\d\d))"
    rf"|(?P<words>\b{_MONTH}\.? {{1,2}}{_DAY}(?![\d:])(?:,? \d{{4}})?"
    rf"|{_DAY}(?: of |[ -]){_MONTH}\b(?:,?[ -]\d{{4}})?)"
    rf"|(?P<month>\b{_MONTH},? \d{{4}}|20\d\d-[01]\d(?![-\w]))|(?P<compact>20\d{{6}})"
)


@cache
def _pattern() -> re.Pattern[str]:
    return re.compile(
        rf"(?=[\dA-Z])(?<!\d)(?:(?:\b{_WEEKDAY},? (?:the )?)?"
        rf"(?:{_DATE})(?:(?:T|,? at |,? |_)(?P<time>{_TIME})(?: (?P<year>20\d\d))?"
        r"|(?P<digits>[T_-]?\d{6}|[T_ -]\d\d[-_.]\d\d[-_.]\d\d)Z?)?"
        rf"|(?P<epoch>[12]\d{{9}}(?:\d{{3}}){{0,3}}(?:\.\d+)?)|(?P<clock>{_TIME})"
        rf"|\b(?P<weekday>{_WEEKDAY})\b)(?!\d)"
    )


@dataclass(frozen=True)
class Clock:
    """When a run began and ended."""

    start: datetime
    end: datetime | None = None

    @classmethod
    def from_meta(cls, meta: Mapping[str, Any]) -> "Clock | None":
        start = parse_instant(meta.get("recordedAt"))
        return cls(start, parse_instant(meta.get("finishedAt"))) if start else None

    def to_meta(self) -> dict[str, str]:
        ends = {"recordedAt": self.start, "finishedAt": self.end}
        return {key: at.isoformat(timespec="milliseconds") for key, at in ends.items() if at}

    @cached_property
    def _span(self) -> tuple[datetime, datetime]:
        slack = _SLACK if self.end else _SLACK_WITHOUT_END
        return self.start - slack, (self.end or self.start) + slack

    @cached_property
    def zones(self) -> set[tzinfo]:
        """Those in which a time without an offset may have been written."""
        return {UTC, self.start.tzinfo or UTC}

    def days(self, zones: set[tzinfo]) -> set[date]:
        ends = (self.start, self.end or self.start)
        return {moment.astimezone(zone).date() for moment in ends for zone in zones}

    def overlaps(self, moment: datetime, length: timedelta) -> bool:
        return moment <= self._span[1] and moment + length >= self._span[0]

    def epoch_unit(self, number: float) -> float | None:
        """Ticks a second, if `number` is a Unix time within the run in s, ms, µs or ns."""
        first, last = (moment.timestamp() for moment in self._span)
        return next((n for n in (1, 1e3, 1e6, 1e9) if first * n <= number <= last * n), None)


def parse_instant(value: Any) -> datetime | None:
    with suppress(TypeError, ValueError):
        moment = datetime.fromisoformat(value)
        if 1970 < moment.year < 9000:
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


@dataclass(frozen=True)
class Moment:
    text: str
    start: int
    spelling: str
    scale: str  # a Unix time's digits, or whether a time names its zone
    time_of_day: str
    own_day: bool
    own_time: bool
    day_first: bool | None  # of a date like 23/11/2026, where the run's own day tells

    def stands_for(self, other: "Moment") -> bool:
        """Each is its run's own time, or the same time of its run's own day."""
        if (self.spelling, self.scale) != (other.spelling, other.scale):
            return False
        if {self.day_first, other.day_first} == {True, False}:
            return False
        same_hour = self.time_of_day == other.time_of_day
        return (self.own_time and other.own_time) or (self.own_day and other.own_day and same_hour)


def find(text: str, clock: Clock) -> Iterator[Moment]:
    for match in _pattern().finditer(text):
        parts = {name: part for name, part in match.groupdict().items() if part}
        written = parts.get("time") or parts.get("clock") or ""
        if digits := parts.get("digits"):
            written = ":".join(re.findall(r"\d\d", digits))
        day_first = None
        if epoch := parts.get("epoch"):
            own_day, own_time = False, bool(clock.epoch_unit(float(epoch)))
            scale = str(len(epoch.partition(".")[0]))
        else:
            zones = {zone} if (zone := _zone(written)) else clock.zones
            scale = "zoned" if zone else ""
            days = [day for day in clock.days(zones) if _names_day(parts, day)]
            own_day = bool(days) and "clock" not in parts
            own_time = bool(written) and _is_own_time(written, days, zones, clock)
            if days and "local" in parts and days[0].day != days[0].month:
                day_first = int(parts["local"][:2].rstrip("-/.")) == days[0].day
        spelling = "+".join(parts)
        yield Moment(
            match[0], match.start(), spelling, scale, written, own_day, own_time, day_first
        )


def mark_own(text: str, clock: Clock) -> str:
    """A part of an id, with braces around the run's own date or time in it."""
    own = {moment.text for moment in find(text, clock) if moment.own_day or moment.own_time}
    for day in clock.days(clock.zones):
        own |= {day.strftime(form) for form in ("%Y", "%Y%m", "%y%m%d", "%Y%m%d%H", "%Y%m%d%H%M")}
    own |= {code for code in re.findall(r"[0-9a-f]{8}", text) if clock.epoch_unit(int(code, 16))}
    spellings = "|".join(map(re.escape, sorted(own, key=len, reverse=True)))
    return re.sub(rf"(?<!\d)(?:{spellings})(?!\d)", r"{\g<0>}", text)


def may_follow(text: str, clock: Clock) -> bool:
    """Whether `text` has a time, to the second, near the run's or a round interval away."""
    seconds = range(int(clock.start.timestamp()), int((clock.end or clock.start).timestamp()) + 1)
    ticks = {second % _ROUND_SECONDS for second in seconds}
    for moment in find(text, clock):
        if written := re.match(r"\d+:(\d\d):(\d\d)", moment.time_of_day):
            tick = int(written[1]) * 60 + int(written[2])
            near = moment.own_day or moment.spelling == "clock"
        elif moment.spelling == "epoch":
            tick = int(moment.text[:10])
            near = abs(tick - seconds.start) < _NEAR_SECONDS
        else:
            continue
        if not moment.own_time and (near or tick % _ROUND_SECONDS in ticks):
            return True
    return False


def _names_day(parts: Mapping[str, str], day: date) -> bool:
    if weekday := parts.get("weekday"):
        return _WEEKDAYS[day.weekday()] == weekday[:3].lower()
    if int(parts.get("year", day.year)) != day.year:
        return False
    if month := parts.get("month"):
        if month[0].isdigit():
            return month == f"{day:%Y-%m}"
        return (month[:3].lower(), int(month[-4:])) == (_MONTHS[day.month - 1], day.year)
    if compact := parts.get("compact"):
        return compact == f"{day:%Y%m%d}"
    written = parts.get("iso") or parts.get("local") or parts.get("words")
    if not written:
        return True
    numbers = [int(number) for number in re.findall(r"\d+", written)]
    if "iso" in parts:
        return numbers == [day.year, day.month, day.day]
    if "local" in parts:
        in_year = numbers[2] in (day.year, day.year % 100)
        return in_year and numbers[:2] in ([day.day, day.month], [day.month, day.day])
    return _MONTHS[day.month - 1] in written.lower() and numbers in ([day.day], [day.day, day.year])


def _zone(written: str) -> tzinfo | None:
    if (offset := re.search(r"([+-])(\d\d):?(\d\d)$", written)) and int(offset[2]) < 23:
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return timezone(size if offset[1] == "+" else -size)
    return UTC if written.endswith(("Z", "UTC", "GMT")) else None


def _is_own_time(written: str, days: list[date], zones: set[tzinfo], clock: Clock) -> bool:
    hour, minute, *second = map(int, re.findall(r"\d+", re.split(r"[^\d:]", written)[0]))
    if half := re.search(r"([AaPp])[Mm]", written):
        hour = hour % 12 + (12 if half[1] in "Pp" else 0)
    try:
        of_day = time(hour, minute, second[0] if second else 0)
    except ValueError:
        return False
    length = timedelta(seconds=1 if second else 60)
    return any(
        clock.overlaps(datetime.combine(day, of_day, zone), length)
        for day in days
        for zone in zones
    )
