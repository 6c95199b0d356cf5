"""`traces.json` holds outputs of Colin Pitrat's own program, after seeding and training."""

import json
import random
from pathlib import Path

import pytest

from tests.helpers import assert_close

TRACES = json.loads(Path(__file__).with_name("traces.json").read_text())


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace["activation"])
def test_a_seeded_run_matches_the_authors(module, trace):
    random.seed(trace["seed"])
    activation, examples = module.activations[trace["activation"]], trace["examples"]
    net = module.NeuralNet(trace["inputs_size"], trace["layers_sizes"], activation)
    assert_close(net.evaluate(examples[0]), trace["first_output_before"], 1e-12)
    recipe = trace["training_rounds"], trace["samples_per_round"], trace["learning_rate"]
    assert net.train(*recipe, examples, trace["labels"]) is None
    assert_close([net.evaluate(example) for example in examples], trace["outputs_after"], 1e-12)
    assert random.random() == trace["next_random"]
