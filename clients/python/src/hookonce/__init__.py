"""The client of Hookonce, a webhook inbox."""

from ._calls import Order
from ._client import AsyncHookonce, Hookonce
from ._errors import HookonceError, TaskError
from ._signature import verify
from ._worker import Task
from .api import Progress, Published

__all__ = [
    "AsyncHookonce",
    "Hookonce",
    "HookonceError",
    "Order",
    "Progress",
    "Published",
    "Task",
    "TaskError",
    "verify",
]
