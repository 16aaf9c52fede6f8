"""Running a body on real tensors, where no graph can be made without them."""

import contextvars

from tideflow.errors import OperatorNotAllowedInGraphError

#: Whether the running code will be called on real elements if it cannot be traced.
has_eager_fallback = contextvars.ContextVar("has_eager_fallback", default=False)


class NeedsData(OperatorNotAllowedInGraphError):
    """Gives up a trace. The caller then runs the body on real tensors."""
