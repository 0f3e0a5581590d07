"""An explanation's page, and its charts."""

from typing import TYPE_CHECKING

from markupsafe import Markup

from fairops.errors import number
from fairops.features.explain import words
from fairops.features.explain.gaps import Gap
from fairops.render import frame
from fairops.render.bars import Bar, Mark, bar_chart

if TYPE_CHECKING:
    from fairops.features.explain.result import Explanation, Proxies

_MOST_PROXIES = 10


def parts_chart(gap: Gap, briefly: bool = False) -> Markup:
    """Draw each input's part of a gap. Unless `briefly`, give it on the score's scale too."""
    bars = []
    for name, part in [*gap.largest_parts(), *[("The whole gap", gap.gap)] * (not briefly)]:
        share = f"{part / gap.gap:z.0%}" if gap.is_clear else "–"
        text = (share if briefly else f"{number(part)} ({share})").replace("-", "−")
        toward = -part if gap.gap < 0 else part
        label = "all the others" if name is None else name
        bars.append(Bar(label, toward, text, tone="plain" if toward > 0 else "unsure"))
    return bar_chart({"": bars})


def proxies_chart(found: "Proxies", column: str) -> Markup:
    """Draw how far above a guess each input's AUC is."""
    alone, together = found.proxies_of(column)
    aucs = [("All together", together), *alone[:_MOST_PROXIES].items()]
    bars = [Bar(str(name), max(auc - 0.5, 0), number(auc, 2)) for name, auc in aucs]
    return bar_chart({"": bars}, Mark(0.5, "1, certain. The bars start at 0.5, a guess."))


def gaps_page(found: "Explanation") -> str:
    plot, gap = None, found.widest_gap
    if gap and gap.is_clear:
        caption = "Bars to the right widen the gap, and bars to the left narrow it."
        plot = frame.Plot("Each input’s share of the gap", parts_chart(gap, True), caption)
    return _page("page", f"Where the gap comes from: {found.model_uri}", found, plot)


def proxies_page(found: "Proxies") -> str:
    return _page("proxies", f"Which columns reveal the groups: {found.subject}", found, None)


def _page(template: str, title: str, found: "Proxies", plot: frame.Plot | None) -> str:
    if not plot and found.proxies_of(column := found.most_revealed)[1] >= 0:
        plot = frame.Plot(f"How well each reveals {column}", proxies_chart(found, column))
    return frame.page(
        f"explain/{template}.html.j2",
        title,
        found.answer,
        plot,
        [found.command],
        found=found,
        words=words,
        parts_chart=parts_chart,
        proxies_chart=proxies_chart,
    )
