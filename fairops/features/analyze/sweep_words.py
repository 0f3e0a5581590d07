"""The comparison of sweeps at equal fairness, in words."""

import math
from typing import Any, NamedTuple

from fairops.errors import listing
from fairops.features.analyze.equal_fairness import Reading
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.levels import Level
from fairops.features.analyze.significance import ALPHA, title_of
from fairops.features.analyze.verdicts import BEHIND, UNDECIDED
from fairops.metrics import metric_named, split_key
from fairops.render.text import figure_text

HEADING = "At equal fairness"
BEST = "best"


class Line(NamedTuple):
    lead: str
    text: str


def metric_text(key: str) -> str:
    column = split_key(key)[1]
    return metric_named(key).name + (f" by {column}" if column else "")


def level_text(level: Level) -> str:
    return f"{metric_text(level.metric)} {level.value:.12g}"


def answer(reading: Reading) -> Line:
    """Say which sweep is best at a level, whom it clearly leads, and who does not get there."""
    table, reached = reading.sweeps, reading.reached
    lead, short = f"{level_text(reading.level)}:", table.index.difference(reached, sort=False)
    if not reached:
        merits = metric_named(reading.level.metric).merit(table["fairness"].dropna())
        if merits.empty:
            return Line(lead, "no sweep has a model that can be judged by it.")
        nearest = merits.idxmax()
        value = table.at[nearest, "fairness"]
        return Line(lead, f"no sweep reaches it. {nearest} comes nearest, with {value:.3f}.")
    sentences = [_standing(reading, reached)]
    blind = [name for name in reached if not table.at[name, "reads_groups"]]
    if reached[0] not in blind:
        among = f"; of those that read none, {_standing(reading, blind)}" if blind else "."
        sentences.append(f"It reads a protected column{among}")
    if past := [n for n in reached if table.at[n, "less_fair"] == table.at[n, "fairer"]]:
        sentences.append(f"Every setting of {listing(past)} passes it, so the least fair is used.")
    is_judged = table.loc[short, "fairness"].notna().to_numpy()
    if is_judged.any():
        sentences.append(f"Not reached by {listing(short[is_judged])}.")
    if not is_judged.all():
        sentences.append(f"No setting of {listing(short[~is_judged])} can be judged.")
    return Line(lead, " ".join(sentences))


def _standing(reading: Reading, sweeps: list[str]) -> str:
    best, *rivals = sweeps
    row = reading.sweeps.loc[best]
    metric = metric_named(reading.utility)
    figure = f"{metric.word} {figure_text(metric.key, row['utility'])}"
    if not rivals:
        return f"only {best} reaches it, at {figure}."
    beaten = [name for name in rivals if name in reading.beaten_by(best)]
    if beaten == rivals:
        return f"{best} is best, at {figure}, and clearly leads {listing(rivals)}."
    if not beaten:
        return f"{best} is best, at {figure}, but clearly leads no other."
    if 2 * len(beaten) < len(rivals):
        return f"{best} is best, at {figure}, but clearly leads only {listing(beaten)}."
    close = listing(name for name in rivals if name not in beaten)
    return f"{best} is best, at {figure}, and clearly leads all but {close}."


def finding(name: str, row: Any) -> str:
    """What a row of a reading says of its sweep."""
    if not row["reached"]:
        return "left out" if math.isnan(row["fairness"]) else "short of the level"
    return BEST if name == row["best"] else BEHIND if row["p_adjusted"] < ALPHA else UNDECIDED


def source(findings: Findings, name: str, row: Any) -> str:
    """Say which settings a row of a reading comes from."""
    if math.isnan(row["fairness"]):
        return "no setting can be judged"
    if not row["reached"]:
        return f"its fairest setting has {row['fairness']:.3f}"
    sweep = next(one for one in findings.sweeps if one.name == name)
    low, high = (sweep.value_text(row[end]) for end in ("less_fair", "fairer"))
    if row["less_fair"] == row["fairer"]:
        return f"{sweep.setting} {high}, its least fair, at {row['fairness']:.3f}"
    return f"{sweep.setting} {low} ({1 - row['weight']:.0%}) and {high} ({row['weight']:.0%})"


def method(findings: Findings) -> str:
    tests = " and ".join(title_of(name, findings.results.protocol) for name in findings.sweep_tests)
    return (
        "A sweep is read at a level by mixing the two settings on either side of it. The mixes are "
        f"compared by {tests}, at {ALPHA:.0%} and Holm-adjusted for all pairs of sweeps. Intervals "
        "are not adjusted, and allow for what a setting at the very level could gain."
    )
