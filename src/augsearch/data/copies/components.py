"""Connected components of rows."""

from collections.abc import Sequence

import numpy as np

from augsearch.data.dataset import Rows


def components(count: int, pairs: Sequence[Sequence[int]] | Rows) -> Rows:
    """For each row, the first that the pairs connect it with."""
    if not len(pairs):
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs), bool), tuple(np.transpose(pairs))), shape=(count, count))
    labels = connected_components(graph, directed=False)[1]
    firsts: Rows = np.unique(labels, return_index=True)[1][labels]
    return firsts
