"""What a reader did."""

from collections import Counter
from dataclasses import dataclass, field, replace

from recbase.errors import InputError


@dataclass(frozen=True)
class Report:
    """How many rows a source had, which were dropped and why, and how it was understood."""

    source: str
    rows: int
    dropped: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def join(cls, reports: list["Report"]) -> "Report":
        dropped = sum((Counter(report.dropped) for report in reports), Counter[str]())
        notes = dict.fromkeys(note for report in reports for note in report.notes)
        source = " + ".join(report.source for report in reports)
        return cls(source, sum(report.rows for report in reports), dict(dropped), tuple(notes))

    @property
    def kept(self) -> int:
        return self.rows - sum(self.dropped.values())

    def drop(self, count: int, reason: str) -> "Report":
        """The report with `count` more rows dropped. Dropping the last one is an error."""
        if not count:
            return self
        dropped = self.dropped | {reason: self.dropped.get(reason, 0) + int(count)}
        report = replace(self, dropped=dropped)
        if not report.kept:
            raise InputError(f"Nothing is left to use. {report}")
        return report

    def note(self, note: str) -> "Report":
        return replace(self, notes=(*self.notes, note))

    @property
    def lines(self) -> list[str]:
        lines = [f"{self.source}: kept {self.kept:,} of {self.rows:,} rows"]
        lines += [f"dropped {count:,}: {reason}" for reason, count in self.dropped.items()]
        return [*lines, *self.notes]

    def __str__(self) -> str:
        return "\n  ".join(self.lines)
