"""How often "likely labelling mistake" is said of scans as they are, and of scans whose labels were spoiled.

python tests/benchmarks/evaluation_mistakes.py SHAPENETPART [SPLIT] [EVERY]
"""

import sys
from dataclasses import replace

import numpy as np

from ibt_core import evaluate, load_model, open_dataset
from ibt_core.evaluation.evaluation import Evaluation


def swapped(score, rng):
    """Two parts have each other's labels."""
    rows = np.arange(len(score.labels))
    pair = rng.choice(rows, 2, replace=False)
    rows[pair] = pair[::-1]
    return replace(score, counts=score.counts[rows], sure=score.sure[rows])


def merged(score, rng):
    """One part has another's label."""
    lost, kept = rng.choice(len(score.labels), 2, replace=False)
    mixing = np.eye(len(score.labels), dtype=int)
    mixing[:, lost] = mixing[:, kept]
    return replace(score, counts=mixing @ score.counts, sure=mixing @ score.sure)


def main(data, split="test", every="1"):
    dataset = open_dataset(data)
    dataset = dataset.only(dataset.select(split)[:: int(every)])
    clean = evaluate(load_model(), dataset, split)
    print(f"as they are: {len(clean.likely_mistakes())} of {len(clean.results)} flagged")
    scores = [result.score for result in clean.having("scored") if len(result.score.labels) > 1]
    for spoil in (swapped, merged):
        rng, spoiled = np.random.default_rng(0), Evaluation(dataset, clean.card)
        spoiled.add(spoil(score, rng) for score in scores)
        print(f"two parts {spoil.__name__}: {len(spoiled.likely_mistakes())} of {len(scores)} flagged")


if __name__ == "__main__":
    main(*sys.argv[1:])
