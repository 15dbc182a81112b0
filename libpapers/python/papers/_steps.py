"""Python calls that take more than one call of the library."""

from ._core import Handle
from ._errors import Error


class Steps:
    """Keeps the steps together. A node that stops between two leaves the group, since its next
    call would meet the others' second step."""

    __slots__ = ("group", "outermost")

    def __init__(self, group: Handle) -> None:
        self.group = group

    def __enter__(self) -> None:
        self.outermost = self.group._hold()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.outermost:
            self.group._release()
        if error is not None and not isinstance(error, Error):
            self.group.close()
