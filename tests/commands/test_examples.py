import torch

import augsearch
from examples import custom_encoder


def test_the_custom_encoder_is_searched_and_gets_its_trained_weights(tmp_path, no_reports):
    settings = {"strategy": "dda", "steps": 2, "sample": 60, "inline": True, "device": "cpu"}
    encoder = custom_encoder.main(tmp_path / "run", **settings)

    assert encoder[1].num_batches_tracked == 2
    assert not torch.equal(encoder[1].running_mean, torch.zeros(16))
    assert "flip" not in "".join(augsearch.Run(tmp_path / "run").policy.describe())
