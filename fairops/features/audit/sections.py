"""What the pages show of amounts, controls and pockets, ready for their templates."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from fairops.features.audit import gap_plots, grids, notices
from fairops.features.audit.alike.figures import Adjusted
from fairops.features.audit.words import alike, amounts, answer, pockets, reports
from fairops.features.audit.words.shares import directed, sureness
from fairops.render.html import embed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fairops.features.audit.amounts.result import AmountAudit
    from fairops.features.audit.judged import Judged
    from fairops.features.audit.result import Audit

_MOST_WATERFALLS = 4


def _drawn(figures: Iterable["Figure | None"]) -> list[Markup]:
    return [embed(one, one.get_suptitle()) for one in figures if one]


def _waterfalls(gaps: Iterable[Adjusted], top: answer.Answer | None) -> Iterator["Figure"]:
    """Draw the gravest gaps of the whole, but for the one that the top of the page has."""
    own = [one for one in gaps if one.part is None and len(one.columns) == 1 and one.gap.is_defined]
    own.sort(key=lambda one: (one.judged, one.gap.gravity), reverse=True)
    shown = top and top.adjusted
    return (gap_plots.waterfall(one) for one in own[:_MOST_WATERFALLS] if one is not shown)


def _doubts(audit: "Audit | AmountAudit") -> list[str]:
    """Pick the warnings that the linear estimate is off, which belong beside its figure."""
    outcomes = audit.amount_names or [notices.DECISIONS]
    each = {notices.places_bear_on(name, column) for name in outcomes for column in audit.probable}
    return [warning for warning in audit.warnings if warning in each]


def _top(found: answer.Answer | None, doubts: list[str]) -> dict[str, Any] | None:
    if not found:
        return None
    waterfall = gap_plots.waterfall(found.adjusted) if found.adjusted else None
    spread = gap_plots.distributions(found.table) if found.table else None
    found = found._replace(cautions=[*doubts, *found.cautions])
    return found._asdict() | {"plots": _drawn([waterfall, spread]), "doubts": doubts}


def _pockets(audit: "Judged", title: str = "Pockets") -> list[dict[str, Any]]:
    if not audit.segments:
        return []
    return [{"title": title, "text": pockets.METHOD, "grid": grids.pocket_grid(audit.segments)}]


def sections(audit: "Audit") -> dict[str, Any]:
    """Return what the page of decisions adds for controls, pockets and parts."""
    top = None
    if not audit.tier:
        top = answer.of_decisions([one for one in audit.adjusted if one.part is None], audit.ranges)
        top = top or answer.of_ratios(audit.ranges, bool(_doubts(audit)))
    each = {
        f", for {one.tier_text}" if one.tier else "": one for one in audit.boundaries or [audit]
    }
    return {
        "answer": _top(top, _doubts(audit)),
        "alike": [
            {
                "title": f"Like with like{tier}",
                "text": f"{alike.how_read(one.alike)} {alike.IN_POINTS}",
                "plots": _drawn(_waterfalls(one.adjusted, top)),
                "grids": list(grids.alike_grids(one.adjusted, one.by)),
            }
            for tier, one in each.items()
            if one.alike
        ],
        "pockets": [own for tier, one in each.items() for own in _pockets(one, f"Pockets{tier}")],
        "ranges": [
            own for tier, one in each.items() for own in grids.range_grids(one.ranges, tier)
        ],
        "conditional": list(grids.conditional_grids(audit)),
    }


def amount_sections(audit: "AmountAudit") -> dict[str, Any]:
    """Return all that the page of amounts shows."""
    top, each = answer.of_amounts(audit), []
    for name in audit.amount_names:
        alone = [table for table in audit.whole(name) if len(table.columns) == 1]
        figures = [gap_plots.distributions(one) for one in alone if not top or one is not top.table]
        figures += _waterfalls((one for one in audit.adjusted if one.outcome == name), top)
        figures += (gap_plots.in_parts(one, audit.in_parts(one)) for one in alone)
        each.append(
            {
                "name": name,
                "findings": list(amounts.amount_findings(audit, name)),
                "plots": _drawn(figures),
                "grids": list(grids.amount_grids(audit, name)),
            }
        )
    headings = ["Here", "EU, Article 9(1)", "UK"]
    return {
        "top": _top(top, _doubts(audit)),
        "summary": _summary(audit),
        "each": each,
        "others": list(amounts.other_findings(audit)),
        "pockets": _pockets(audit),
        "how_to_read": amounts.how_to_read(audit),
        "how_read": alike.how_read(audit.alike) if audit.alike else "",
        "reports": grids.Grid("", headings, reports.FIGURES, reports.CONVENTION),
    }


def _summary(audit: "AmountAudit") -> grids.Grid | None:
    """List the gravest gap of each amount and protected column, if there are several."""
    rows = []
    for table in audit.whole():
        if len(table.columns) == 1 and (one := amounts.gravest(table)):
            adjusted = audit.adjusted_for(table, one)
            cells = [(one.everyone.mean_gap, ""), (one.everyone.median_gap, "")]
            cells += [(a.gap, "; among those who get any" * a.of_recipients) for a in adjusted]
            texts = [
                f"{directed(gap.value, table.side)}\n{sureness(gap).lower()}{among}"
                if gap.is_defined
                else "–"
                for gap, among in cells
            ]
            texts += ["–"] * (2 + bool(audit.alike) - len(texts))
            rows.append([f"{table.amount}\n{one.name} against {table.reference_name}", *texts])
    headings = ["Amount", "Average", "Median", *["Not explained"] * bool(audit.alike)]
    return grids.Grid("", headings, rows) if len(rows) > 1 else None
