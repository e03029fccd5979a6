"""Labels as a sparse matrix, whose size grows with the images and not with the classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from augsearch.data.catalog import Label
from augsearch.data.dataset import UNKNOWN, Rows

_CELLS_IN_A_BLOCK = 2**22


@dataclass(frozen=True, eq=False)
class Labels:
    marks: csr_array
    """[n, classes] int8: 1 where an image shows a class, and UNKNOWN where a labelled image leaves it open."""
    is_labelled: NDArray[np.bool_]

    @staticmethod
    def named(labels: Sequence[Label | None], class_names: Sequence[str]) -> "Labels":
        """An image whose only class is not among the names counts as unlabelled."""
        numbers = {name: number for number, name in enumerate(class_names)}
        is_labelled = np.zeros(len(labels), bool)
        marks: list[tuple[int, int, int]] = []
        for row, label in enumerate(labels):
            if isinstance(label, str):
                if label in numbers:
                    is_labelled[row] = True
                    marks.append((row, numbers[label], 1))
            elif label is not None:
                is_labelled[row] = True
                marks += [(row, numbers[name], 1) for name in label.present]
                marks += [(row, numbers[name], UNKNOWN) for name in label.unknown]
        rows, classes, values = np.array(marks, np.int32).reshape(-1, 3).T
        shape = len(labels), len(class_names)
        return Labels(csr_array((values.astype(np.int8), (rows, classes)), shape), is_labelled)

    @staticmethod
    def from_dense(targets: NDArray[np.int8]) -> "Labels":
        is_labelled = np.asarray((targets != UNKNOWN).any(axis=1))
        return Labels(csr_array(targets * is_labelled[:, None], dtype=np.int8), is_labelled)

    def dense(self) -> NDArray[np.int8]:
        """[n, classes] of 1, 0 or UNKNOWN."""
        targets: NDArray[np.int8] = self.marks.toarray()
        targets[~self.is_labelled] = UNKNOWN
        return targets

    def dense_blocks(self) -> Iterator[NDArray[np.int8]]:
        step = _CELLS_IN_A_BLOCK // max(1, self.classes) + 1
        return (self[start : start + step].dense() for start in range(0, len(self), step))

    def __len__(self) -> int:
        return len(self.is_labelled)

    def __getitem__(self, rows: Rows | slice) -> "Labels":
        return Labels(self.marks[rows], self.is_labelled[rows])

    def only(self, is_kept: NDArray[np.bool_]) -> "Labels":
        """With the other images unlabelled."""
        return Labels(csr_array(self.marks.multiply(is_kept[:, None])), self.is_labelled & is_kept)

    @property
    def classes(self) -> int:
        return int(self.marks.shape[1])

    @property
    def positives(self) -> csr_array:
        """[n, classes]: whether each image shows each class."""
        return self.marks == 1

    @property
    def counts(self) -> Rows:
        """The images that show each class."""
        return np.bincount(self.positives.indices, minlength=self.classes)


def by_stratum(rows: Rows, strata: Rows) -> list[Rows]:
    """The `rows` of each stratum in their order, for the strata in rising order."""
    order = np.argsort(strata, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(strata[order])) + 1) if len(rows) else []


def rarest_classes(positives: csr_array) -> Rows:
    """For each row, the first of its classes with the fewest rows; -1 if it has none."""
    rows, classes = positives.nonzero()
    order = np.lexsort((classes, np.bincount(classes)[classes], rows))
    having, firsts = np.unique(rows[order], return_index=True)
    rarest = np.full(positives.shape[0], -1)
    rarest[having] = classes[order[firsts]]
    return rarest
