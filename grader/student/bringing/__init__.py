"""`grade bring`: copies answers from earlier assignments over their stubs in this one."""

from grader.student.bringing.copying import bring, handouts_beside

__all__ = ["bring", "handouts_beside"]
