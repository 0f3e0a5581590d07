"""What methods warn of."""

from fairops.notices import notice


@notice
def only_pretraining(steps: int) -> str:
    return (
        f"ARL would end within its {steps} steps of pretraining, so its adversary would never "
        "move. Train for longer, or lower `pretrain_steps`."
    )


@notice
def unused_goal(definition: str, setting: str = "goal") -> str:
    return (
        f"`{setting}` has no effect under the definition '{definition}'. To aim at an impact "
        "ratio, add `definition: impact_ratio`; for an amount, `definition: ks_parity`."
    )


@notice
def classifier_in_script(classifier: str) -> str:
    return (
        f"'{classifier}' is defined in this script or notebook, so other programs cannot promote "
        "or load its models. Move it to a module."
    )


@notice
def misspelt_parameter(classifier: str, name: str, nearest: str) -> str:
    return f"{classifier} has no parameter '{name}'. Did you mean '{nearest}'?"


@notice
def broken_method(name: str, error: str) -> str:
    return f"The method '{name}' of another package cannot be shown: {error}"
