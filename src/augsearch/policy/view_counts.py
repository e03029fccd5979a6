"""A range of numbers of views."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ViewCounts:
    """The numbers of views from `fewest` to `most`, both included. Without `most` there is no upper limit."""

    fewest: int
    most: int | None = None

    def __contains__(self, count: int) -> bool:
        return self.fewest <= count and (self.most is None or count <= self.most)


ONE_VIEW, TWO_VIEWS = ViewCounts(1, 1), ViewCounts(2, 2)
