"""The descriptions, in Markdown, of a search's runs and of its model."""

from fairops.errors import counted
from fairops.model.fitted import FittedModel
from fairops.render.descriptions import method_text, model_markdown
from fairops.render.text import markdown_text
from fairops.tuning.grids import Trial
from fairops.tuning.validation import FOLDS


def of_search(best: Trial | None, metric: str, remaining: int) -> str:
    left = f"\n\n{counted(remaining, 'trial')} left." if remaining else ""
    if best is None:
        return f"No trial can win: each collapsed or failed.{left}"
    settings = "".join(f"\n- {markdown_text(f'{k}: {v}')}" for k, v in best.params.items())
    value = f"{markdown_text(metric)}: {best.value:.4f}"
    return f"Best cross-validated {value}, in {best.name}\n{settings}{left}"


def of_trial(trial: Trial) -> str:
    about = (
        f"A trial of {method_text(trial.spec['method'], trial.spec)}. Its metrics are over "
        f"{FOLDS} validation folds of the training part."
    )
    return markdown_text(trial.failure or about)


def of_winner(model: FittedModel, best: Trial, trials: int) -> str:
    about = (
        f"The settings of {best.name}, refitted on the training part. Its metric is that "
        f"trial's in validation, and optimistic as the best of {trials}."
    )
    return model_markdown(model, about)
