from fairops.methods._gan.generative import Generative


class NaiveFairGan(Generative):
    """A plain GAN whose rows get their groups at random afterwards (Xu et al., 2018)."""

    name = "naive_fairgan"
    needs_groups = False
