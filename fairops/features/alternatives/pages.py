"""A search for alternatives as one document, and its certified model's card."""

from dataclasses import replace

from fairops.errors import number
from fairops.features.alternatives import words
from fairops.features.alternatives.cautions import cautions, model_cautions
from fairops.features.alternatives.changes import changes, wrongly_selected_share
from fairops.features.alternatives.claims import RATIO
from fairops.features.alternatives.glance import glance, rates_plot
from fairops.features.alternatives.review import Review
from fairops.features.audit import findings
from fairops.features.explain import CAVEAT, parts_chart
from fairops.features.promote import looks_text
from fairops.methods.fair_boosting import FOLDS
from fairops.render import frame
from fairops.render.card import card_body
from fairops.render.datasets import positive_share
from fairops.render.html import embed
from fairops.render.text import markdown_bullets, markdown_table, markdown_text


def document(review: Review) -> str:
    from fairops.features.alternatives.plots import front_plot

    verdict, looks = review.verdict, looks_text(review.looks, review.terms.confidence)
    return frame.page(
        "alternatives/page.html.j2",
        f"Search for a less discriminatory alternative: {review.dataset.name}",
        glance(review, [looks] * (review.looks > 1) + cautions(review)),
        rates_plot(review),
        [review.command],
        review=review,
        text=words,
        folds=FOLDS,
        looks_text=looks,
        parts_chart=parts_chart,
        findings=findings(review.audit),
        changes=changes(verdict.incumbent, verdict.shown.rows) if verdict.shown else [],
        front=embed(front_plot(review), "Each candidate's impact ratio and utility"),
        positive_share=positive_share(review.dataset),
        wrongly_selected_share=wrongly_selected_share,
        caveat=CAVEAT,
    )


def with_looks(page: str, before: int, now: int, confidence: float) -> str:
    """Update a stored document's count of the searches that have read its table."""
    old, new = (looks_text(looks, confidence) for looks in (before, now))
    if before == 1 < now:
        page = page.replace("</p>", f'</p>\n<p class="warning">{old}</p>', 1)  # Under the answer.
    return page.replace(old, new)


def card(review: Review) -> str:
    """Write the certified model's card, to which `promote` adds a title and the count of looks."""
    chosen, incumbent, model = review.verdict.chosen, review.verdict.incumbent, review.model
    assert chosen
    assert model
    data, terms, plain = review.dataset, review.terms, markdown_text
    claims = [
        [plain(row.claim), row.measured, row.bound, row.needed]
        for row in words.claim_rows(chosen.claims, terms)
    ]
    metrics = [
        [plain(key), *(number(float(own.value(key))) for own in (incumbent, chosen.rows))]
        for key in review.compared_metrics
    ]
    bad = (number(wrongly_selected_share(own)) for own in (incumbent, chosen.rows))
    metrics.append(["Bad outcomes among the selected", *bad])
    metrics += [
        [plain(f"{RATIO}[{name}]"), *map(number, ratios.values())]
        for name, ratios in review.other_traits.items()
    ]
    groups = [
        [
            plain(f"{one.column}: {one.group}" if one.column else one.group),
            *(f"{one.rows:,}", *map(words.share, (one.before, one.after))),
            *(f"{one.gained:,}", f"{one.lost:,}"),
        ]
        for one in changes(incumbent, chosen.rows)
    ]
    return card_body(
        model,
        replace(data, constraints=review.constraints),
        opening=[
            plain(" ".join(words.answer(review))),
            plain(f"{words.rule(review)} The incumbent is “{review.incumbent.name}”."),
            "## Certificate",
            markdown_table(["Claim", "Measured", "One-sided bound", "Needed"], claims),
            markdown_bullets(words.assumptions(review)),
        ],
        limits=[*model_cautions(review), *words.limits(review)],
        figures=[
            "## On the reserved rows",
            markdown_table(["Metric", "Incumbent", "This model"], metrics),
            markdown_table(["Group", "Rows", "Selected before", "Now", "Gain", "Lose"], groups),
        ],
        data=f"Fitted to {review.searched_rows:,} rows of {data.name}, and not refitted.",
        origin=[f"{key}: {value}" for key, value in review.origin.items()],
        settings=chosen.tried.settings,
        command=review.command,
    )
