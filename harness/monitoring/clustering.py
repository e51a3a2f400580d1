"""Groups questions by their vectors, without being told how many groups there are.

Its settings were chosen on the model-written questions in `benchmarks/traffic`.
"""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Labels = NDArray[np.int64]
_MOST_CLUSTERED = 3000
_MANY_GROUPS = 20
_CUTS = np.arange(0.4, 0.91, 0.05)  # cosine distances at which the tree may be cut
_NEIGHBOUR, _MEMBER, _RELATED, _SAME_SUBJECT = 0.2, 0.4, 0.28, 0.55  # cosines


def cluster(vectors: Vectors) -> Labels:
    """A label for each unit vector. Past a limit, the later ones join the group of their nearest neighbour."""
    first, later = vectors[:_MOST_CLUSTERED], vectors[_MOST_CLUSTERED:]
    labels = _clustered(first) if len(first) > 1 else np.zeros(len(first), dtype=np.int64)
    neighbours = nearest(later, first)
    alone = len(labels) + np.arange(len(later))
    return np.concatenate([labels, np.where(neighbours >= 0, labels[neighbours], alone)])


def nearest(vectors: Vectors, known: Vectors) -> Labels:
    """Finds for each vector the position of the known one on the same subject, or -1 if there is none."""
    if not len(vectors) or not len(known):
        return np.full(len(vectors), -1)
    positions = []
    for start in range(0, len(vectors), 1000):
        cosines = vectors[start : start + 1000] @ known.T
        positions.append(np.where(cosines.max(axis=1) >= _SAME_SUBJECT, cosines.argmax(axis=1), -1))
    return np.concatenate(positions)


def _clustered(vectors: Vectors) -> Labels:
    """Average linkage, cut finely. Where there are few topics that splits them, so it is cut where they part best."""
    from scipy.cluster.hierarchy import fcluster, linkage

    # All of one assistant's questions share a direction, which says nothing of their topics. A few don't show it well.
    centred = _unit(vectors - vectors.mean(axis=0) * len(vectors) / (len(vectors) + 30))
    smoothed = _smoothed(_smoothed(centred))
    tree = linkage(smoothed, "average", "cosine")
    choices = [_reassigned(centred, fcluster(tree, cut, "distance")) for cut in _CUTS]
    labels, blend = choices[0], _unit(centred + smoothed)
    if (np.bincount(labels) >= 4).sum() < _MANY_GROUPS:
        labels = max(choices, key=lambda choice: _silhouette(blend, choice))
    is_stray = _to_own_group(vectors, labels) < _RELATED
    return _numbered(np.where(is_stray, len(labels) + np.arange(len(labels)), labels))


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), dtype=np.float32)


def _numbered(labels: Labels) -> Labels:
    return np.unique(labels, return_inverse=True)[1]


def _smoothed(vectors: Vectors) -> Vectors:
    """Moves each question towards its nearest neighbours, which leaves less of its own wording."""
    cosines = vectors @ vectors.T
    count = min(len(vectors), max(2, round(len(vectors) ** 0.5 / 2.7)) + 1)
    least = np.partition(cosines, -count, axis=1)[:, [-count]]
    return _unit(np.where(cosines >= least, np.maximum(cosines - _NEIGHBOUR, 0), 0) @ vectors)


def _sums(vectors: Vectors, labels: Labels) -> Vectors:
    sums = np.zeros((labels.max() + 1, vectors.shape[1]), dtype=np.float32)
    np.add.at(sums, labels, vectors)
    return sums


def _to_own_group(vectors: Vectors, labels: Labels) -> Vectors:
    """Each vector's cosine with the centre of the others in its group."""
    return np.asarray((_unit(_sums(vectors, labels)[labels] - vectors) * vectors).sum(axis=1))


def _reassigned(vectors: Vectors, labels: Labels) -> Labels:
    """Moves each question to the group of three or more whose centre is nearest, if that is near enough."""
    for _ in range(3):
        labels = _numbered(labels)
        cosines = vectors @ _unit(_sums(vectors, labels)).T
        cosines[np.arange(len(labels)), labels] = _to_own_group(vectors, labels)
        cosines[:, np.bincount(labels) < 3] = -1
        labels = np.where(cosines.max(axis=1) > _MEMBER, cosines.argmax(axis=1), labels)
    return _numbered(labels)


def _silhouette(vectors: Vectors, labels: Labels) -> float:
    from sklearn.metrics import silhouette_score

    return float(silhouette_score(vectors, labels, metric="cosine")) if 0 < labels.max() < len(labels) - 1 else 0.0
