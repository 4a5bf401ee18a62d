"""What the pictures share: new axes, colours, units and literal text."""

from dataclasses import dataclass
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes

from skjam._units import si_unit
from skjam._validation import check_number

# Labels come from users and files: "$" and TeX's special characters in them mean nothing.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def new_axes(n_columns: int = 1, size: tuple[float, float] = (7.0, 4.5)) -> Any:
    """Return axes on a new pyplot figure."""
    # Imported here, so that callers who bring their own axes never start a window system.
    from matplotlib import pyplot

    return pyplot.subplots(1, n_columns, figsize=size, layout="constrained")[1]


def colour(index: int) -> tuple[float, float, float, float]:
    """Return one of twenty distinct colours, the ten strong ones first."""
    return colormaps["tab20"](2 * index % 20 + index // 10 % 2)


def add_legend(ax: Axes, **options: Any) -> None:
    """List every named line and set of points, even if its name starts with an underscore."""
    # "_child" starts the names that matplotlib gives to unnamed artists.
    unnamed = ("_child", "_nolegend_")
    named = [a for a in (*ax.lines, *ax.collections) if not str(a.get_label()).startswith(unnamed)]
    if named:
        for text in ax.legend(named, [str(a.get_label()) for a in named], **options).get_texts():
            text.set(**LITERAL)


@dataclass(frozen=True)
class Units:
    """Turns samples, and cycles per sample, into the physical units of a picture's axes."""

    per_sample: float = 1.0
    per_cycle: float = 1.0
    centre: float = 0.0
    time_label: str = "Time (samples)"
    frequency_label: str = "Frequency (cycles per sample)"

    @classmethod
    def choose(
        cls, sample_rate: float | None, center_frequency: float | None, last_sample: int
    ) -> "Units":
        if sample_rate is None:
            return cls()
        check_number("sample_rate", sample_rate, above=0)
        if center_frequency is not None:
            check_number("center_frequency", center_frequency)
        seconds, time_unit = si_unit(last_sample / sample_rate, "s")
        centre = center_frequency or 0.0
        # Thousands of megahertz read better than gigahertz with many decimals.
        hertz, frequency_unit = si_unit(max(sample_rate / 2, min(abs(centre), 1e6)), "Hz")
        return cls(
            per_sample=1 / sample_rate / seconds,
            per_cycle=sample_rate / hertz,
            centre=centre / hertz,
            time_label=f"Time ({time_unit})",
            frequency_label=f"Frequency{'' if centre else ' offset'} ({frequency_unit})",
        )

    def extent(
        self, start: float, stop: float, low: float, high: float
    ) -> tuple[float, float, float, float]:
        """Return ``imshow``'s extent for a span of samples and a band in cycles per sample."""
        bottom, top = (self.centre + edge * self.per_cycle for edge in (low, high))
        return start * self.per_sample, stop * self.per_sample, bottom, top

    def label(self, ax: Axes) -> None:
        ax.set(xlabel=self.time_label, ylabel=self.frequency_label)
        ax.ticklabel_format(useOffset=False, style="plain")
