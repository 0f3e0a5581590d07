"""`promote` for a search for alternatives: its model is registered as it was tested."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairops.errors import InputError, UnmetError, warn
from fairops.features.predict import carrying_codes
from fairops.features.promote.notices import certificate_notices, looks_text
from fairops.features.promote.result import Promotion
from fairops.render.card import titled
from fairops.render.descriptions import model_markdown
from fairops.tracking import certificates, kept, models, registry, schema, upgrades
from fairops.tracking.store import Store


def promote_certified(
    store: Store,
    run: Any,
    name: str,
    choosing: Sequence[str],
    dataset: str | None,
    reason_codes: str | Path | None,
) -> Promotion:
    """Register the search's model. `choosing` are the given options that need a benchmark."""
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
    model, assumed = upgrades.certified(models.load_model(kept.model_uri(run)), certificate)
    model = carrying_codes(model, reason_codes)
    cautions = [*assumed, *certificate_notices(certificate)]
    # Later searches count too: this one may be promoted because it came out best.
    looks = len(certificates.looks_at(store, run))
    counted = looks_text(looks, certificate["terms"]["confidence"])
    card = titled(name, store.artifact(run, schema.CARD).decode(), [*assumed, counted])
    tags = {key: own[key] for key in (schema.DATASET, schema.DATA_DIGEST, schema.CERTIFIED)}
    tags |= {schema.ALTERNATIVES: run_id, schema.MODEL: chosen["name"]}
    tags |= {schema.METHOD: chosen["settings"]["method"], schema.POLICY: str(model.policy)}
    tags |= {schema.OPTIMISTIC: False, schema.READS_GROUPS: False}
    params = registry.resolved_params(chosen["settings"])
    metrics = certificates.stored_metrics(certificate)
    notes = {"label": certificate["label"]}
    about = model_markdown(
        model,
        "A certified alternative, as it was tested. Its metrics are of the reserved rows. Its "
        "registered version has the model card.",
        *cautions,
    )
    release = registry.Release(
        name, model, card, notes, params, metrics, tags, run, about, is_in_store=not is_kept
    )
    promotion = Promotion.register(
        store,
        release,
        reason=f"certified as less discriminatory than {certificate['incumbent']['name']}",
        metrics={k: math.nan if v is None else v for k, v in chosen["metrics"].items()},
        refit_metrics={},
        favorable=certificate["favorable"],
        groups=certificate["groups"],
        decision=certificate["rule"],
    )
    for warning in [*cautions, *[counted] * (looks > 1)]:
        warn(warning)
    return promotion
