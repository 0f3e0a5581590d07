"""Where the figures of the EU's and the UK's pay gap reports are, with no verdict on them."""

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
TIES = "People tied at the edge of a quarter are split between its two sides in proportion."
WITHHELD = (
    "Withheld, as it would give away what fewer than {} people get. To show it, add --min-shown 1."
)
NEEDS_MEN = "The report sets women against men. Add --reference {}."
TOTAL, BASIC, VARIABLE, HOURLY, BONUS = "total", "basic", "variable", "hourly", "bonus"
NOT_AUDITED = {
    TOTAL: "Not audited. Give basic and variable pay as a sum, such as --amount basic+bonus.",
    BASIC: "Not audited. Give basic pay as an --amount of its own.",
    VARIABLE: "Not audited. Give all the variable pay as an --amount of its own.",
    HOURLY: "Not audited. Give an --amount with “hour” in its name.",
    BONUS: "Not audited. Give bonuses as an --amount of their own.",
}
NO_CATEGORIES = "Not audited. Give the category of worker with --by."
MEAN, MEDIAN = "Mean gap, %", "Median gap, %"
BY_CATEGORY = "EU 9(1)(g)"
ITEMS = [
    ("EU 9(1)(a) Gender pay gap", TOTAL, MEAN),
    ("EU 9(1)(b) Gender pay gap in variable pay", VARIABLE, MEAN),
    ("EU 9(1)(c) Median gender pay gap", TOTAL, MEDIAN),
    ("EU 9(1)(d) Median gender pay gap in variable pay", VARIABLE, MEDIAN),
    ("EU 9(1)(e) Proportion receiving variable pay", VARIABLE, RECEIVING),
    ("EU 9(1)(f) Proportion in each quartile pay band", TOTAL, QUARTER),
    (f"{BY_CATEGORY} Gap by category of worker, basic pay", BASIC, MEAN),
    (f"{BY_CATEGORY} Gap by category of worker, variable pay", VARIABLE, MEAN),
    ("UK Mean gender pay gap in hourly pay", HOURLY, MEAN),
    ("UK Median gender pay gap in hourly pay", HOURLY, MEDIAN),
    ("UK Percentage in each hourly pay quarter", HOURLY, QUARTER),
    ("UK Percentage who received bonus pay", BONUS, RECEIVING),
    ("UK Mean gender pay gap in bonus pay", BONUS, f"Mean gap{AMONG}, %"),
    ("UK Median gender pay gap in bonus pay", BONUS, f"Median gap{AMONG}, %"),
]
"""Each item of the two reports, with the kind of pay and the spreadsheet's figure that it is."""
