"""lightly's own class for several views, around torchvision's transforms."""

from typing import Any

from lightly.transforms.multi_view_transform import MultiViewTransform


class MultiView(MultiViewTransform):
    def __call__(self, image: Any, *others: Any, **named: Any) -> list[Any]:
        return [view(image, *others, **named) for view in self.transforms]
