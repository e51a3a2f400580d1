"""The golden set, for a front end that edits it. An edit names the version that it was made to."""

import difflib
import json
import logging
import re

from harness.errors import Conflict, HarnessError, choices
from harness.formats.catalogs.catalog import Entry
from harness.formats.importing.goldens import build
from harness.formats.loading.rows import Row
from harness.formats.turns import by_turn, in_turn
from harness.goldens import check, composing, staleness, store, upkeep, variants
from harness.planning.plan import Plan
from harness.records import UNREAD, Golden, Json
from harness.retrieval.evidence import Catalog
from harness.retrieval.library import catalog_of, has_catalog
from harness.runtime.context import Context
from harness.text.phrases import stands_whole
from harness.text.scripts import PIECE

log = logging.getLogger(__name__)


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

    def as_run(self, name: str) -> Golden:
        """A golden or a turn with all that a run would expect of it, which a variant takes from another."""
        golden = self.get(name)[0]
        return variants.completed([*self.all(), golden])[-1] if golden.variant_of else golden

    def _catalog(self, golden: Golden) -> Catalog | None:
        suite = self.plan.config.suites.get(self.plan.config.suite_name(golden))
        return catalog_of(suite, self.context) if suite and has_catalog(suite, self.context) else None

    def stale(self, golden: Golden) -> list[Json]:
        """Each quotation that the catalog has lost, and how the text that is there now differs from it."""
        if not golden.reference_contexts or not (catalog := self._catalog(golden)):
            return []
        relocated = golden.model_copy(update={"reference_context_ids": _entry_ids(golden, golden, catalog)})
        return [
            {"was": quote, "now": moved_to and moved_to[0], "diff": _diff(quote, moved_to[0] if moved_to else "")}
            for quote, moved_to in staleness.moved(relocated, catalog)
        ]

    def lost_entries(self, golden: Golden) -> Json | None:
        """The entries of its evidence that are gone, and those that hold its quotations now."""
        if not golden.reference_context_ids or not (catalog := self._catalog(golden)):
            return None
        named = golden.reference_context_ids
        gone = [name for name in named if name not in catalog.by_id]
        now = [name for name in _entry_ids(golden, golden, catalog) if name not in named]
        return {"gone": gone, "now": now} if gone else None

    def add(self, fields: Json) -> Golden:
        refuse_unused(build(Golden, Row("The new golden", fields), fields), fields)
        if fields.get("turns"):
            _refuse_answer_of_conversation(fields)
        return upkeep.add(self.plan, fields, self.context)

    def remove(self, name: str, version: str) -> None:
        with store.editing(self.plan.workspace, self.plan.goldens_path) as draft:
            if own := [golden.id for golden in draft.goldens if golden.variant_of == name]:
                raise HarnessError(f"{name} has the variants {', '.join(own)}. Remove those first.")
            draft.remove(draft.position(name, version))

    def outdated_expectations(self, name: str, fields: Json) -> list[str]:
        """What a golden would still expect of the evidence that this edit replaces."""
        old, _ = self.get(name)
        new = build(Golden, Row(f"The golden {name}", fields), old.to_json() | fields)
        return list(staleness.outdated_expectations(old, new))

    def update(self, name: str, version: str, fields: Json, seen: Json | None = None) -> Golden:
        """Refuses a change after which the golden could not fail, or could not pass.

        `seen` is the golden as the editor saw it. Another's change to other fields is then no conflict.
        """
        old, whole = self.get(name)
        if seen is not None and version != store.golden_hash(whole):
            _refuse_clash(old, fields, seen)
            version = store.golden_hash(whole)
        new = build(Golden, Row(f"The golden {name}", fields), old.to_json() | fields)
        before, after = (golden.model_dump(mode="json") for golden in (old, new))
        changes = {
            key: after.get(key) for key in fields if key not in ("id", "split") and after.get(key) != before.get(key)
        }
        refuse_unused(new, changes | {key: fields[key] for key in new.get(UNREAD, ()) if key in fields})
        if new.variant_of and changes.keys() & set(variants.SHARED):
            raise HarnessError(f"{name} is a variant, and takes its expectations from {new.variant_of}. Edit that one.")
        if new.turns and not old.turn_number:
            _refuse_answer_of_conversation(changes)
        changes |= self._located(old, new)
        is_part = bool(new.turn_number or new.turns)
        if problem := next(check.unsound(new, self.plan.config.suite_of(new), is_part), None):
            raise HarnessError(f"The golden {problem.kind.replace('_', ' ')}. {problem.message}")
        with store.editing(self.plan.workspace, self.plan.goldens_path) as draft:
            position = draft.position(whole.id, version)
            if not old.turn_number and new.input_hash() != old.input_hash():
                check.refuse_duplicate(new, draft.goldens, self.plan.config)
            if changes:
                draft.update(position, in_turn(whole, old.turn_number, changes) | {"id": whole.id})
        saved = self.get(name)[0]
        if catalog := self._catalog(saved):
            for message in staleness.changes(saved, catalog):
                log.warning("%s is still stale. %s", name, message)
        return saved

    def _located(self, old: Golden, new: Golden) -> Json:
        """The ids of the entries that hold its quotations, and whether those are whole sentences there."""
        is_requoted, catalog = new.reference_contexts != old.reference_contexts, self._catalog(new)
        if catalog is None:
            return {"whole_quotes": False} if is_requoted else {}
        composing.refuse_unknown_evidence(new, old, self.plan.config.suite_of(new), catalog)
        if not is_requoted and not self.lost_entries(new):
            return {}
        holders = {quote: _holder(quote, new, catalog) for quote in new.reference_contexts}
        ids = _entry_ids(old, new, catalog)
        located: Json = {} if ids == new.reference_context_ids else {"reference_context_ids": ids}
        if is_requoted:
            wholes = [entry is not None and stands_whole(entry.content, quote) for quote, entry in holders.items()]
            located["whole_quotes"] = bool(wholes) and all(wholes)
        if (places := _places_kept(old, new, ids)) != new.other_places:
            located["other_places"] = places
        return located


def refuse_unused(golden: Golden, given: Json) -> None:
    """What a person has just typed must not be saved only to be ignored."""
    for name in golden.get(UNREAD, ()):
        if given.get(name):
            raise HarnessError(f"`{name}` cannot be read in that shape. {Golden.model_fields[name].description}")
    if golden.expect != "answer" and given.get("reference"):
        raise HarnessError(
            f"This golden expects the application to {golden.expect}, so a right answer would not be used. "
            "Set the right behaviour to `answer`, or leave the answer empty."
        )


def _refuse_answer_of_conversation(given: Json) -> None:
    """A single answer that is typed for a whole conversation would count for its last turn alone, or not at all."""
    for name in ("reference", "expect"):
        if given.get(name) not in (None, "answer"):
            raise HarnessError(f"A conversation's `{name}` belongs to one of its turns. Set it there.")


def _refuse_clash(current: Golden, fields: Json, seen: Json) -> None:
    stored = current.to_json()
    for name in fields:
        if stored.get(name) not in (seen.get(name), fields[name]):
            theirs = json.dumps(stored.get(name), ensure_ascii=False)
            raise Conflict(f"`{name}` of {current.id} has been changed meanwhile, to {theirs}.")


def _places_kept(old: Golden, new: Golden, ids: list[str]) -> dict[str, list[str]]:
    """The other places of a quotation that was mended go to the text that took its place."""
    added = [quote for quote in new.reference_contexts if quote not in old.reference_contexts]
    places = {}
    for known, others in new.other_places.items():
        if known in new.reference_contexts or known in ids:
            places[known] = others
        elif known in old.reference_contexts and (mended := difflib.get_close_matches(known, added, 1, 0.5)):
            places[mended[0]] = others
    return places


def _holder(quote: str, golden: Golden, catalog: Catalog) -> Entry | None:
    named = [name for name in golden.reference_context_ids if name in catalog.by_id]
    return next(catalog.holding(quote, named), None) or next(catalog.holding(quote), None)


def _entry_ids(old: Golden, new: Golden, catalog: Catalog) -> list[str]:
    """An id goes only with the quotations that it held, or if its entry is gone and they are all found elsewhere."""
    holders = [_holder(quote, new, catalog) for quote in new.reference_contexts]
    removed = (_holder(quote, old, catalog) for quote in old.reference_contexts if quote not in new.reference_contexts)
    dropped = {entry.id for entry in removed if entry}
    if holders and all(holders):
        dropped |= set(new.reference_context_ids) - catalog.by_id.keys()
    held = [entry.id for entry in holders if entry]
    return list(
        dict.fromkeys([*(name for name in new.reference_context_ids if name in held or name not in dropped), *held])
    )


def _diff(old: str, new: str) -> list[tuple[str, str]]:
    """Word by word, as pieces that are `same`, `del` or `ins`."""
    first, second = (re.findall(rf"(?:{PIECE.pattern})\s*", text) for text in (old, new))
    pieces = []
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, first, second).get_opcodes():
        gone, come = "".join(first[start:end]), "".join(second[new_start:new_end])
        pieces += [("same", gone)] if kind == "equal" else [("del", gone), ("ins", come)]
    return [piece for piece in pieces if piece[1]]
