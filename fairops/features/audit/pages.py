"""The pages of decisions and of amounts, with what their templates show."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from fairops.features.audit import gap_plots, grids
from fairops.features.audit.alike.figures import Adjusted
from fairops.features.audit.first_plots import first_plot
from fairops.features.audit.plots import audit_plots
from fairops.features.audit.words import alike, amounts, pockets, reports, terms
from fairops.features.audit.words.findings import findings
from fairops.features.audit.words.shares import directed, sureness
from fairops.render.commands import command_line
from fairops.render.frame import page
from fairops.render.html import embed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fairops.features.audit.amounts.result import AmountAudit
    from fairops.features.audit.judged import Judged
    from fairops.features.audit.result import Audit

_MOST_WATERFALLS = 4


def _drawn(figures: Iterable["Figure | None"]) -> list[Markup]:
    return [embed(one, one.get_suptitle()) for one in figures if one]


def _waterfalls(gaps: Iterable[Adjusted], first: object) -> Iterator["Figure"]:
    """Draw the gravest gaps of the whole, but for the one that the top of the page has."""
    own = [one for one in gaps if one.part is None and len(one.columns) == 1 and one.gap.is_defined]
    own.sort(key=lambda one: (one.judged, one.gap.gravity), reverse=True)
    return (gap_plots.waterfall(one) for one in own[:_MOST_WATERFALLS] if one is not first)


def _pockets(audit: "Judged", title: str = "Pockets") -> list[dict[str, Any]]:
    if not audit.segments:
        return []
    return [{"title": title, "text": pockets.METHOD, "grid": grids.pocket_grid(audit.segments)}]


def _framed(audit: "Judged", template: str, title: str, **context: Any) -> str:
    answer, subject = audit.answered
    commands = [command_line("audit", audit.asked, audit.subject)] if audit.asked else []
    plot = first_plot(audit, subject)
    return page(template, title, answer, plot, commands, audit=audit, **context)


def decision_page(audit: "Audit") -> str:
    shown = {"plots": audit_plots(audit), "findings": findings(audit), "more": _closer(audit)}
    title = f"Fairness audit of {audit.subject}"
    return _framed(audit, "audit/page.html.j2", title, outcome=terms.outcome(audit), **shown)


def _closer(audit: "Audit") -> dict[str, Any]:
    """Return what the page of decisions adds for controls, pockets and parts."""
    each = {
        f", for {one.tier_text}" if one.tier else "": one for one in audit.boundaries or [audit]
    }
    return {
        "alike": [
            {
                "title": f"Like with like{tier}",
                "text": f"{alike.how_read(one.alike)} {alike.IN_POINTS}",
                "plots": _drawn(_waterfalls(one.adjusted, audit.answered.subject)),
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


def amount_page(audit: "AmountAudit") -> str:
    each, first = [], audit.answered.subject
    for name in audit.amount_names:
        alone = [table for table in audit.whole(name) if len(table.columns) == 1]
        figures = list(map(gap_plots.distributions, alone))
        figures += _waterfalls((one for one in audit.adjusted if one.outcome == name), first)
        figures += (gap_plots.in_parts(audit, one) for one in alone)
        own = list(grids.amount_grids(audit, name))
        each.append({"name": name, "plots": _drawn(figures), "grids": own})
    headings = ["Here", "EU, Article 9(1)", "UK"]
    return _framed(
        audit,
        "audit/amounts/page.html.j2",
        f"Gaps by {' and '.join(audit.protected)} in {audit.subject}",
        summary=_summary(audit),
        each=each,
        findings=amounts.findings(audit),
        pockets=_pockets(audit),
        how_to_read=amounts.how_to_read(audit),
        how_read=alike.how_read(audit.alike) if audit.alike else "",
        reports=grids.Grid("", headings, reports.FIGURES, reports.CONVENTION),
    )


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
