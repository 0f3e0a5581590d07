"""A search for alternatives as one document, and its certified model's card."""

import json

from fairops.errors import listing, number
from fairops.features.alternatives import words as review_text
from fairops.features.alternatives.changes import changes, wrongly_selected_share
from fairops.features.alternatives.review import Review
from fairops.features.audit import findings
from fairops.features.explain import CAVEAT
from fairops.features.promote import handling, looks_text
from fairops.render.datasets import positive_share
from fairops.render.html import embed, render
from fairops.render.text import (
    markdown_bullets,
    markdown_code,
    markdown_table,
    markdown_text,
    p_text,
)


def document(review: Review) -> str:
    from fairops.features.alternatives.plots import front_plot

    verdict = review.verdict
    return render(
        "alternatives/page.html.j2",
        review=review,
        text=review_text,
        findings=findings(review.audit),
        changes=changes(verdict.incumbent, verdict.shown.rows) if verdict.shown else [],
        front=embed(front_plot(review), "Each candidate's impact ratio and utility"),
        positive_share=positive_share(review.dataset),
        wrongly_selected_share=wrongly_selected_share,
        p_text=p_text,
        caveat=CAVEAT,
    )


def with_looks(page: str, before: int, now: int, confidence: float) -> str:
    """A stored document, with the searches counted that have read its table since."""
    old, new = (looks_text(looks, confidence) for looks in (before, now))
    if before == 1 < now:
        page = page.replace("</p></div>", f'</p></div>\n<p class="warning">{old}</p>', 1)
    return page.replace(old, new)


def card_body(review: Review) -> str:
    """All but its title and the count of looks, which are those of the promotion."""
    chosen, incumbent, model = review.verdict.chosen, review.verdict.incumbent, review.model
    assert chosen
    assert model
    data, terms, plain = review.dataset, review.terms, markdown_text
    claims = [
        [plain(row.claim), row.measured, row.bound, row.needed]
        for row in review_text.claim_rows(chosen.claims, terms)
    ]
    metrics = [
        [plain(key), *(number(float(own.value(key))) for own in (incumbent, chosen.rows))]
        for key in review.compared_metrics
    ]
    groups = [
        [
            plain(f"{one.column}: {one.group}" if one.column else one.group),
            *(f"{one.rows:,}", *map(review_text.share, (one.before, one.after))),
            *(f"{one.gained:,}", f"{one.lost:,}"),
        ]
        for one in changes(incumbent, chosen.rows)
    ]
    use = [
        f"Fitted to {review.rows - review.reserved_rows:,} rows of {data.name}, and not refitted.",
        f"Label: {data.labels.name}. Prediction 1 means '{data.classes[1]}', and 0 means "
        f"'{data.classes[0]}'.",
        f"Inputs: {listing((column.name for column in model.columns), 100)}.",
        *handling(model),
    ]
    origin = [f"{key}: {value}" for key, value in review.origin.items()]
    origin.append(f"Settings: {json.dumps(chosen.tried.settings, ensure_ascii=False)}")
    blocks = [
        plain(" ".join(review_text.answer(review))),
        plain(f"{review.rule} The incumbent is “{review.incumbent.name}”."),
        "## Certificate",
        markdown_table(["Claim", "Measured", "One-sided bound", "Needed"], claims),
        markdown_bullets(review_text.assumptions(review)),
        "## Limits",
        markdown_bullets([*review_text.cautions(review), *review_text.limits(review)]),
        "## On the reserved rows",
        markdown_table(["Metric", "Incumbent", "This model"], metrics),
        markdown_table(["Group", "Rows", "Selected before", "Now", "Gain", "Lose"], groups),
        "## Data and use",
        markdown_bullets(use),
        "## Origin",
        markdown_bullets(origin),
        markdown_code(review.command),
    ]
    return "\n\n".join(blocks) + "\n"
