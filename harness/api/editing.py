"""The golden set, for a front end that edits it. An edit names the version that it was made to."""

import difflib
import re

from harness.api import upkeep
from harness.api.plan import Plan
from harness.errors import HarnessError, choices
from harness.formats.goldens import build
from harness.formats.rows import Row
from harness.formats.turns import by_turn, in_turn
from harness.goldens import check, staleness, store
from harness.records import Golden, Json
from harness.retrieval.library import catalog_of
from harness.runtime.context import Context
from harness.text.phrases import stands_whole
from harness.text.scripts import PIECE


class Goldens:
    def __init__(self, plan: Plan, context: Context) -> None:
        self.plan = plan
        self.context = context

    def all(self) -> list[Golden]:
        return store.read_if_present(self.plan.goldens_path)

    def problems(self) -> list[check.Problem]:
        return check.check(self.all(), self.context)

    def get(self, name: str) -> tuple[Golden, Golden]:
        """A golden or one turn of a conversation, and the stored golden that it is or belongs to."""
        stored = self.all()
        for whole in stored:
            for golden in (whole, *by_turn([whole])) if name.startswith(whole.id) else ():
                if golden.id == name:
                    return golden, whole
        raise HarnessError(f"{self.plan.goldens_path} has no golden '{name}'. {choices(name, (g.id for g in stored))}")

    def stale(self, golden: Golden) -> list[Json]:
        """Each quotation that the catalog has lost, and how the text that is there now differs from it."""
        suite = self.plan.config.suites.get(self.plan.config.suite_name(golden))
        if not suite or not suite.catalog or not golden.reference_contexts:
            return []
        return [
            {"was": quote, "now": found and found[0], "diff": _diff(quote, found[0] if found else "")}
            for quote, found in staleness.moved(golden, catalog_of(suite, self.context))
        ]

    def add(self, fields: Json) -> Golden:
        return upkeep.add(self.plan, fields, self.context)

    def update(self, name: str, version: str, fields: Json) -> Golden:
        """Refuses a change after which the golden could not fail, or could not pass."""
        old, whole = self.get(name)
        new = build(Golden, Row(f"The golden {name}", fields), old.to_json() | fields)
        before, after = (golden.model_dump(mode="json") for golden in (old, new))
        changes = {
            key: after.get(key) for key in fields if key not in ("id", "split") and after.get(key) != before.get(key)
        }
        if "reference_contexts" in changes:
            changes |= self._located(new, set(new.reference_context_ids) - set(old.reference_context_ids))
        is_part = bool(new.turn_number) or len(by_turn([whole])) > 1
        for problem in check.unsound(new, self.plan.config.suite_of(new), is_part):
            raise HarnessError(f"The golden {problem.kind.replace('_', ' ')}. {problem.message}")
        changes = in_turn(whole, old.turn_number, changes)
        with store.editing(self.plan.workspace, self.plan.goldens_path) as draft:
            draft.update(draft.position(whole.id, version), changes | {"id": whole.id})
        return self.get(name)[0]

    def _located(self, golden: Golden, named: set[str]) -> Json:
        """The ids of the entries that hold its quotations, and whether those are whole sentences there."""
        suite = self.plan.config.suite_of(golden)
        if not suite.catalog:
            return {"whole_quotes": False}
        catalog, ids, is_whole = catalog_of(suite, self.context), dict.fromkeys(named), bool(golden.reference_contexts)
        for quote in golden.reference_contexts:
            entry = next(catalog.holding(quote, golden.reference_context_ids), None) or next(
                catalog.holding(quote), None
            )
            ids |= dict.fromkeys([entry.id] if entry else golden.reference_context_ids)
            is_whole = is_whole and entry is not None and stands_whole(entry.content, quote)
        return {"reference_context_ids": list(ids), "whole_quotes": is_whole}


def _diff(old: str, new: str) -> list[tuple[str, str]]:
    """Word by word, as pieces that are `same`, `del` or `ins`."""
    first, second = (re.findall(rf"(?:{PIECE.pattern})\s*", text) for text in (old, new))
    pieces = []
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, first, second).get_opcodes():
        gone, come = "".join(first[start:end]), "".join(second[new_start:new_end])
        pieces += [("same", gone)] if kind == "equal" else [("del", gone), ("ins", come)]
    return [piece for piece in pieces if piece[1]]
