"""Production traces from tracing tools and plain logs."""

from harness.formats.traces.assembly import Unreadable, read_traces
from harness.formats.traces.spans import TraceOptions
from harness.formats.traces.trace import Trace

__all__ = ["Trace", "TraceOptions", "Unreadable", "read_traces"]
