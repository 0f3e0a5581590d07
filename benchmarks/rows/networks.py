"""The main job: the dissertation's 18 networks on ten folds, with nothing compiled yet."""

from measuring import RELEASE, Times, beside_release

from rows import row


@row("`benchmark`", "`german`", RELEASE, size="german")
@row("`benchmark`", "`adult_race`", RELEASE, target=0.75, size="adult_race")
@row("`benchmark` of the same models", "`credit`", RELEASE, size="credit")
def benchmark(dataset: str) -> Times:
    return beside_release("benchmark", "--dataset", dataset, "--suite", "dissertation")
