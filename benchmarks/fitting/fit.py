"""Fits the weights to the examples."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from benchmarks.data import fold
from benchmarks.fitting.examples import Example, Side
from harness.judges.local.features import CHANGE, Features, Reader
from harness.judges.local.weights import Linear, Logistic, RoleProbe

Loss = Callable[[Callable[[Any], Any]], Any]
# For each source, the weight of its bad examples and of its good ones.
Shares = dict[str, tuple[float, float]]
Bounds = tuple[float | None, float | None]
_FREE = (None, None)
_RIDGE = 3e-4
_BESIDE_SIGNS = (
    "best_entailed_logit both_contradicted missing_number missing_name negation_added "
    "short short_entailed short_contradicted"
).split()


def _first_stage(vectors: Any, roles: Any) -> RoleProbe:
    model = LogisticRegression(C=10, max_iter=1000).fit(vectors, roles)
    names = model.classes_.tolist()
    return RoleProbe(
        bias=dict(zip(names, np.round(model.intercept_.astype(float), 3).tolist(), strict=True)),
        weights=dict(zip(names, np.round(model.coef_.astype(float), 3).tolist(), strict=True)),
    )


def role_probe(sentences: Sequence[tuple[str, str, str]], reader: Reader) -> RoleProbe:
    """The second stage learns from what the first says of groups that it has not seen."""
    vectors = np.array([reader.role(text) for _, text, _ in sentences])
    roles, folds = np.array([role for _, _, role in sentences]), np.array([fold(group) for group, _, _ in sentences])
    probes = {number: _first_stage(vectors[folds != number], roles[folds != number]) for number in set(folds)}
    firsts = [probes[number].first(vector) for number, vector in zip(folds, vectors, strict=True)]
    unsure = [index for index, first in enumerate(firsts) if RoleProbe.is_unsure(first)]
    features = [firsts[index] | reader.manner(sentences[index][1]) for index in unsure]
    model = LogisticRegression(max_iter=1000).fit([list(item.values()) for item in features], roles[unsure])
    second = {
        role: _linear(list(features[0]), [bias, *weights])
        for role, bias, weights in zip(
            model.classes_.tolist(), model.intercept_.tolist(), model.coef_.tolist(), strict=True
        )
    }
    return _first_stage(vectors, roles).model_copy(update={"second": second})


def _linear(names: Sequence[str], values: Sequence[float]) -> Linear:
    bias, *weights = (round(value, 3) for value in values)
    return Linear(bias=bias, weights=dict(zip(names, weights, strict=True)))


def _matrix(parts: Sequence[Features], names: Sequence[str]) -> Any:
    return torch.tensor([[features[name] for name in names] for features in parts], dtype=torch.float64)


def _minimise(names: Sequence[str], loss: Loss, bounds: Callable[[str], Bounds] = lambda name: _FREE) -> Linear:
    def with_gradient(values: Any) -> tuple[float, Any]:
        weights = torch.tensor(values, requires_grad=True)
        value = loss(lambda rows: rows @ weights[1:] + weights[0]) + _RIDGE * weights[1:].square().sum()
        return value.item(), torch.autograd.grad(value, weights)[0].numpy()

    found = minimize(with_gradient, np.zeros(len(names) + 1), jac=True, bounds=[_FREE, *map(bounds, names)])
    return _linear(names, found.x.tolist())


def _direction(name: str) -> Bounds:
    """More entailment or overlap may only help a claim, and a contradiction or a missing word only count against it."""
    if name.removeprefix(CHANGE) in ("short", "close", "direct"):
        return _FREE
    return (None, 0) if name.startswith((CHANGE, "missing", "negation")) or "contradicted" in name else (0, None)


def _likelihood(examples: Sequence[Example], names: Sequence[str], shares: Shares) -> Loss:
    """Each source counts by its share, whatever its size. An example is as good as its best part."""
    examples = [example for example in examples if example.source in shares]
    rows = _matrix([features for example in examples for features in example.parts], names)
    owners = torch.tensor([index for index, example in enumerate(examples) for _ in example.parts])
    labels = torch.tensor([float(example.label) for example in examples], dtype=torch.float64)
    sizes = Counter(example.source for example in examples)
    counts = torch.tensor([shares[item.source][item.label] / sizes[item.source] for item in examples])

    def loss(model: Callable[[Any], Any]) -> Any:
        logits = torch.zeros_like(labels).scatter_reduce(0, owners, model(rows), "amax", include_self=False)
        return torch.nn.functional.binary_cross_entropy_with_logits(
            logits, labels, counts / counts.sum(), reduction="sum"
        )

    return loss


def logistic(examples: Sequence[Example], shares: Shares) -> Logistic:
    names = list(examples[0].parts[0])
    return Logistic(parts=[_minimise(names, _likelihood(examples, names, shares))])


def support(examples: Sequence[Example], real: Shares, edited: Shares) -> Logistic:
    """One part learns invention from real answers, and the other small changes from edits.

    They are fitted apart, on different measurements. Fitted as one, the edits spoil the ranking of real answers.
    """
    names = list(examples[0].parts[0])
    signs = [name for name in names if name.startswith(CHANGE)]
    general = [name for name in names if name not in signs]
    parts = (general, real), ([*_BESIDE_SIGNS, *signs], edited)
    return Logistic(parts=[_minimise(own, _likelihood(examples, own, shares), _direction) for own, shares in parts])


def agreement(sides: Sequence[Side], claims: Sequence[Example], shares: Shares, pull: float) -> Logistic:
    """Follows people's preferences between two answers, while `claims` keep small edits from passing."""
    listed = [
        (index, own, item)
        for index, side in enumerate(sides)
        for own, items in enumerate((side.stated, side.own))
        for item in items
    ]
    measured = [(2 * index + own, item) for index, own, item in listed if item]
    names = list(measured[0][1])
    anchor = _likelihood(claims, names, shares)
    rows, slots = _matrix([item for _, item in measured], names), torch.tensor([slot for slot, _ in measured])
    totals = torch.tensor([[len(side.stated), len(side.own)] for side in sides], dtype=torch.float64)
    repeated = torch.tensor([[side.stated.count(None), side.own.count(None)] for side in sides], dtype=torch.float64)
    similarity = torch.tensor([side.similarity for side in sides])
    preferred = torch.tensor([side.preferred for side in sides[::2]], dtype=torch.float64)

    def loss(model: Callable[[Any], Any]) -> Any:
        # Sharpened, so that the fit sees nearly the yes-or-no verdicts that the judge will give.
        found = repeated.flatten().index_add(0, slots, torch.sigmoid(2 * model(rows))).reshape(-1, 2)
        f1 = 2 * found[:, 1] / (found[:, 1] + totals.sum(1) - found[:, 0] + 1e-9)
        score = 0.75 * f1 + 0.25 * similarity
        return anchor(model) - pull * torch.corrcoef(torch.stack([score[1::2] - score[::2], preferred]))[0, 1]

    return Logistic(parts=[_minimise(names, loss)])
