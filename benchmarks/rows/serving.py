"""Models at work: served, promoted, and asked for decisions and reasons."""

from functools import cache

from measuring import Times, beside, scratch_folder

from rows import row


@cache
def _served(dataset: str):
    """Fit our boosting and LightGBM with as many trees and leaves, and load ours as servers do."""
    import mlflow
    from lightgbm import LGBMClassifier

    import fairops
    from fairops.tracking.models import save_model

    data = fairops.load_dataset(dataset)
    ours = fairops.FairClassifier("boosting").fit(data.features, data.labels)
    peer = LGBMClassifier(n_jobs=1, verbose=-1).fit(data.features, data.labels)
    save_model(ours.model_, folder := scratch_folder())
    return mlflow.pyfunc.load_model(str(folder)), peer, data.features


@row("A served model scores", "1 row of `adult`", "LightGBM", target=0.5, size=1)
@row("A served model scores", "100 rows", "LightGBM", target=0.5, size=100)
@row("A served model scores", "300,000 rows", "LightGBM", target=1, size=300_000)
def score(size: int) -> Times:
    ours, peer, table = _served("adult")
    rows = table.sample(size, replace=True, random_state=0, ignore_index=True)
    return beside(lambda: ours.predict(rows), lambda: peer.predict_proba(rows))
