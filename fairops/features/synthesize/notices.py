"""The warnings of `synthesize`."""

from fairops.notices import notice


@notice
def comparison_options_ignored() -> str:
    return "--reference and --min-group have no effect here: no impact ratio is measured."


@notice
def synthetic_labels_unequal(risk_difference: float) -> str:
    return (
        f"The generated table's risk difference is still {risk_difference:.3f}. "
        "Generate more rows if a group has few, or train longer."
    )


@notice
def synthetic_classifier_unfair(dem_disp: float) -> str:
    return (
        "A classifier that learns from the generated table is still unfair on the real rows: "
        f"its dem_disp is {dem_disp:.3f}."
    )


@notice
def synthetic_classifier_collapsed() -> str:
    return (
        "A classifier that learns from the generated table nearly always gives one answer, "
        "so its fairness means little."
    )


@notice
def generator_memorised_rows(share: float) -> str:
    return (
        f"{share:.0%} of the generated rows match a real one in every category and bin, so the "
        "generator has memorised rows. Train for fewer steps."
    )
