import numpy as np
import pandas as pd

from fairops.model import storage
from fairops.model.encoder import Encoder
from fairops.model.fitted import FittedModel
from fairops.model.policy import Policy
from fairops.model.predictors import Constant


def test_a_share_is_cut_on_the_training_scores():
    scores = np.random.default_rng(0).random(1000)
    policy = Policy(select=0.2).fit(np.sort(scores))
    assert (policy.decide(scores).sum(), str(policy)) == (200, "top 20%")
    assert Policy().fit(np.sort(scores)).decide(np.array([0.5, 0.51])).tolist() == [0, 1]


def test_a_saved_model_decides_by_its_own_policy(tmp_path):
    rows = pd.DataFrame(index=[0])
    for policy, decision in ((Policy(), 0), (Policy(0.2), 1)):
        storage.save(FittedModel(Encoder((), ()), Constant(0.3), policy=policy), tmp_path)
        assert storage.load(tmp_path).decide(rows)[1].tolist() == [decision]
