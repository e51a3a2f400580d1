"""A scored run, for Python."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.records import Json
from harness.storage import files
from harness.storage.runs import ScoredRun
from harness.storage.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


class Results(ScoredRun):
    """`summary` is summary.json; `cases` and `scores` are the records, and `rows` pairs them."""

    def __repr__(self) -> str:
        return f"Results({self.name!r}, {len(self.cases)} cases)"

    def _repr_html_(self) -> str:
        from harness.report import html

        return html.notebook(self)

    def _records(self) -> list[Json]:
        metrics = list(dict.fromkeys(name for scores in self.scores for name in scores.scores))
        return [
            case.to_json()
            | {"repeat": case.repeat, "passed": scores.passed, "cause": scores.cause, "why": scores.reason}
            | {name: scores.value(name) for name in metrics}
            for case, scores in self.rows
        ]

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each case and a column for each metric, which is missing where the metric was not scored."""
        import pandas as pd

        metrics = {name: "Float64" for scores in self.scores for name in scores.scores}
        return pd.DataFrame(self._records()).astype(metrics | {"passed": "boolean"})

    def to_dataset(self) -> Any:
        """The same as a Hugging Face dataset."""
        from harness.formats.export import to_dataset

        return to_dataset(self._records())

    def write_report(self, path: Path | None = None) -> Path:
        from harness.report import html

        path = path or self.folder / "report.html"
        files.write_text(path, html.page(self))
        return path


def load(run: "str | Path | Results", workspace: str | Path = ".") -> Results:
    """A scored run, by its name or its folder."""
    return run if isinstance(run, Results) else Results(Workspace(Path(workspace)).find("phase2", str(run)))
