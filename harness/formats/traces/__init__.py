"""Production traces from tracing tools and plain logs."""

from harness.formats.traces.assembly import Trace, Unreadable, read_traces
from harness.formats.traces.spans import TraceOptions

__all__ = ["Trace", "TraceOptions", "Unreadable", "read_traces"]
