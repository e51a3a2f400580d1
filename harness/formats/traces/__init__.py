"""Production traces from tracing tools and plain logs."""

from harness.formats.traces.assembly import Trace, Unreadable, read_traces
from harness.formats.traces.spans import Reading

__all__ = ["Reading", "Trace", "Unreadable", "read_traces"]
