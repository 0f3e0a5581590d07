"""Where the figures of the EU's and the UK's pay gap reports are, with no verdict on them."""

from fairops.features.audit.amounts.figures import AmountTable

RECEIVING, AMONG, QUARTER = "Get any, %", " among those who get any", "Share of the"
CONVENTION = (
    "Both reports set women against men, as a share of men's pay, so name men with --reference. "
    "The EU's is in Article 9(1) of Directive 2023/970, where pay is basic and variable pay "
    "together. The UK's takes hourly pay, and bonuses among those who get one. National rules "
    "decide who and what counts, and these figures are no verdict of compliance."
)
FIGURES = [
    ["Gap in average", "(a) of pay, (b) of variable pay", "Mean gap in hourly pay"],
    ["Gap in median", "(c) of pay, (d) of variable pay", "Median gap in hourly pay"],
    ["Get any", "(e) of variable pay", "Who gets a bonus"],
    ["Among those who get any", "", "Mean and median gap in bonuses"],
    ["Quarters", "(f) of pay", "Quartile bands of hourly pay"],
    ["In each category (--by)", "(g) of basic and of variable pay", ""],
]
_ASKED = {
    "Mean gap, %": "EU 9(1)(a) for pay, (b) for variable pay; UK for hourly pay",
    "Median gap, %": "EU 9(1)(c) for pay, (d) for variable pay; UK for hourly pay",
    RECEIVING: "EU 9(1)(e) for variable pay; UK for bonuses",
    f"Mean gap{AMONG}, %": "UK for bonuses",
    f"Median gap{AMONG}, %": "UK for bonuses",
}


def asked_for(figure: str, table: AmountTable) -> str:
    """Name the item of a report that a figure of the spreadsheet is, if it is one."""
    if len(table.columns) > 1 or table.side < 0:
        return ""
    if table.part is not None:
        is_gap = figure in ("Mean gap, %", "Median gap, %")
        return "EU 9(1)(g) for basic and for variable pay" * is_gap
    if figure.startswith(QUARTER):
        return "EU 9(1)(f) for pay; UK for hourly pay"
    is_both = figure.endswith("gap, %") and not table.has_zeros
    return _ASKED.get(figure, "") + " and for bonuses that all get" * is_both
