"""`promote` for a search for alternatives: its model is registered as it was tested."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fairops.errors import InputError, UnmetError, warn
from fairops.features.promote.card import looks_text
from fairops.render.card import titled
from fairops.render.descriptions import model_markdown
from fairops.tracking import certificates, kept, models, registry, schema
from fairops.tracking.store import Store


def promote_certified(
    store: Store, run: Any, name: str, choosing: Sequence[str], dataset: str | None
) -> dict[str, Any]:
    """The fields of its `Promotion`. `choosing` are the options that only a benchmark can take."""
    run_id, own = run.info.run_id, run.data.tags
    if choosing:
        raise InputError(
            f"Run {run_id} is a search for alternatives, whose one certified model is registered "
            f"as it is. Leave --{choosing[0]} out."
        )
    if dataset not in (None, own[schema.DATASET]):
        raise InputError(f"Run {run_id} is of '{own[schema.DATASET]}', not of '{dataset}'.")
    certificate = certificates.read_certificate(store, run)
    if not (chosen := certificate["chosen"]):
        raise UnmetError(
            f"The search {run_id} certified no model, so nothing was registered. "
            f"{certificate['answer'][0]} To register a benchmark's model, give its run id."
        )
    is_kept = models.FOLDER in kept.names_of(run)
    if is_kept and not kept.is_here(run):
        raise InputError(
            f"The model of search {run_id} holds people's data, so it stayed on "
            "the machine that made it. Promote it there, with --share-rows."
        )
    model, cautions = models.load_model(kept.model_uri(run)), certificate["warnings"]
    if model.policy.is_assumed and "--favorable" in shlex.split(certificate["command"]):
        model = replace(model, policy=replace(model.policy, direction="stated"))
    # An earlier release warned of this itself, but only for a bare table.
    assumed = []
    if model.policy.is_assumed and not any("--favorable" in one for one in cautions):
        assumed = [assumed_text(certificate["label"], certificate["favorable"])]
    # Later searches count too: this one may be promoted because it came out best.
    looks = len(certificates.looks_at(store, run))
    counted = looks_text(looks, certificate["terms"]["confidence"])
    card = titled(name, store.artifact(run, schema.CARD).decode(), [*assumed, counted])
    tags = {key: own[key] for key in (schema.DATASET, schema.DATA_DIGEST, schema.CERTIFIED)}
    tags |= {schema.ALTERNATIVES: run_id, schema.MODEL: chosen["name"]}
    tags |= {schema.METHOD: chosen["settings"]["method"], schema.POLICY: str(model.policy)}
    tags |= {schema.OPTIMISTIC: False, schema.READS_GROUPS: False}
    params, metrics = (
        registry.resolved_params(chosen["settings"]),
        certificates.stored_metrics(certificate),
    )
    notes = {"label": certificate["label"]}
    about = model_markdown(
        model,
        "A certified alternative, as it was tested. Its metrics are of the reserved rows. Its "
        "registered version has the model card.",
        *assumed,
        *cautions,
    )
    release = registry.Release(
        name, model, card, notes, params, metrics, tags, run, about, is_in_store=not is_kept
    )
    promotion_id, version, ui_hint = registry.register(store, release)
    for warning in [*assumed, *cautions, *[counted] * (looks > 1)]:
        warn(warning)
    return {
        "model": chosen["name"],
        "model_uri": registry.registered_uri(name, version),
        "name": name,
        "version": version,
        "run_id": promotion_id,
        "benchmark_id": run_id,
        "reason": f"certified as less discriminatory than {certificate['incumbent']['name']}",
        "best_of": None,
        "optimistic": False,
        "reads_groups": False,
        "metrics": {k: math.nan if v is None else v for k, v in chosen["metrics"].items()},
        "refit_metrics": {},
        "card": card,
        "policy": model.policy,
        "certified": True,
        "favorable": certificate["favorable"],
        "groups": certificate["groups"],
        "decision": certificate["rule"],
        "ui_hint": ui_hint,
    }


def assumed_text(label: str, favorable: str) -> str:
    """For a search of an earlier release, which took the positive class unless it was told."""
    return (
        f"This search only assumed that {label} = {favorable} is good for a person, unless its "
        "dataset said so. If it is bad, every finding is the wrong way round: search again with "
        "--favorable."
    )
