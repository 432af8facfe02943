"""Valid models of every operator, given one mistake each. None may crash or hang Redshank.

REDSHANK_MUTATIONS is "COUNT" or "FIRST:END". A case depends only on its number and on the samples.
"""

import os
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.python.robustness.mistakes import MISTAKES, nodes_in
from tests.python.robustness.samples import FORMS, samples_by_subject
from tests.python.robustness.subject import REFUSAL, RESULT, Subject

SEEDS = range(*map(int, os.environ.get("REDSHANK_MUTATIONS", "6000").split(":")))

# A test of the C++ build holds this page to the registry.
MANUAL = Path(__file__).parents[3] / "docs/operators.md"


@pytest.fixture(scope="module")
def subjects():
    return samples_by_subject()


@pytest.fixture(scope="module")
def child():
    with Subject() as started:
        yield started


def registered_operators():
    rows = re.findall(r"^\| ((?:ai|com)\.\S+) \| \w+ \| (.*) \|$", MANUAL.read_text(), re.MULTILINE)
    return {(domain, name) for domain, names in rows for name in re.findall(r"[A-Z]\w*", names)}


def test_every_operator_has_a_sample_that_runs(subjects, child):
    lacking = registered_operators()
    assert len(lacking) > 200

    for sample in (sample for samples in subjects for sample in samples):
        held = {(node.domain or "ai.onnx", node.op_type) for node in nodes_in(sample.model)}
        if (
            held & lacking
            and child.outcome_of(sample.model.SerializeToString(), sample.feed) == RESULT
        ):
            lacking -= held

    assert not lacking, "Add these to other_operators.py."


def mutant(subjects, seed):
    """A model's bytes, its feed, and what is wrong with them. The subjects take turns."""
    generator = random.Random(seed)
    form = generator.choice(FORMS)
    sample = form(generator.choice(subjects[seed % len(subjects)]))

    description = None
    while description is None:
        (mistake,) = generator.choices(list(MISTAKES), list(MISTAKES.values()))
        description = mistake(sample, generator)

    model = sample.model if isinstance(sample.model, bytes) else sample.model.SerializeToString()
    return model, sample.feed, f"{sample.name}, {form.__name__}, with {description}"


def test_one_mistake_gives_a_result_or_a_refusal(subjects, child):
    outcomes, failures = Counter(), []
    for seed in SEEDS:
        model, feed, description = mutant(subjects, seed)
        outcome = child.outcome_of(model, feed, optimize=seed % 7 != 0)
        outcomes[outcome] += 1
        if outcome not in (RESULT, REFUSAL):
            failures.append(f"case {seed} ({description}) gave {outcome}")

    print(dict(outcomes))
    assert not failures, "\n".join(failures)
    # Or the mistakes are too gross, or too slight, to test the operators.
    assert min(outcomes[RESULT], outcomes[REFUSAL]) >= len(SEEDS) // 5
