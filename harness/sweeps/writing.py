"""Puts a sweep's choice into the config."""

from harness.config import Suite
from harness.config.writing import with_value
from harness.planning.spec import FIELDS
from harness.storage import files
from harness.sweeps.grid import FLAGS, Cell
from harness.text.reading import read_text


def write_choice(winner: Cell) -> str:
    plan = winner.plan
    path = plan.workspace.path(plan.config_file or "")
    text = read_text(path)
    for key, value in winner.varied.items():
        keys = (FIELDS[key]["key"] if key in FLAGS else key).split(".")
        value = int(value) if key == "top_k" else value
        is_of_suite = keys[0] in Suite.model_fields
        for suite in (plan.suites or plan.config.suites) if is_of_suite else [""]:
            text = with_value(text, ["suites", suite, *keys] if is_of_suite else keys, value)
    files.write_text(path, text)
    return str(plan.config_file)
