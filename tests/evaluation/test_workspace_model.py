"""Runs, overwrites, labels, edits and rescoring in any order, against a small model of the rules."""

import shutil
import tempfile
from pathlib import Path
from statistics import fmean

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

import harness
from harness.labelling.labels import Labels
from harness.report import headline
from harness.report.cases import CaseViews

TURNS = {"a": ["a"], "b": ["b"], "c": ["c#1", "c#2"]}
IDS = [name for turns in TURNS.values() for name in turns]
NAMES = st.sampled_from(["first", "second"])
# What the application says to each question, in each repeat.
REPLIES = st.fixed_dictionaries({name: st.sampled_from(["red", "blue", "red blue"]) for name in IDS})
EDITS = [
    {"must_include": ["red"]},
    {"must_include": ["blue"]},
    {"must_not_include": ["blue"]},
    {"reference_contexts": ["Some evidence."]},
]
APPLICATIONS = st.lists(REPLIES, min_size=1, max_size=2)


class Workspace(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.expects = {name: {"must_include": ["red"]} for name in IDS}
        self.labels = {}  # what was seen -> [(passes, the expectations that it was given under)]
        self.runs = {}  # name -> (the replies, the expectations that it was scored under)
        self.outcomes = {}  # name -> golden -> whether each repeat passed

    def teardown(self):
        shutil.rmtree(self.root)

    def seen(self, name, replies):
        return name, replies["c#1"] if name == "c#2" else None, replies[name]

    def passes(self, name, replies):
        expects, said = self.expects[name], replies[name].split()
        judged = expects["must_include"][0] in said and not set(expects.get("must_not_include", ())) & set(said)
        for passes, then in reversed(self.labels.get(self.seen(name, replies), [])):
            if all(then[key] == expects.get(key) for key in ("must_include", "must_not_include") if key in then):
                return passes and (judged or then.get("must_not_include") == expects.get("must_not_include"))
        return judged

    def score(self, name, application, *, overwrite):
        def case(turn, replies):
            return {"user_input": f"{turn}?", "response": replies[turn]} | self.expects[turn]

        rows = []
        for repeat, replies in enumerate(application):
            rows += [{"id": name, "repeat": repeat} | case(name, replies) for name in "ab"]
            rows.append({"id": "c", "repeat": repeat, "turns": [case(turn, replies) for turn in TURNS["c"]]})
        results = harness.score(rows, workspace=self.root, name=name, metrics="rubric", overwrite=overwrite)
        self.runs[name] = application, {turn: dict(expects) for turn, expects in self.expects.items()}
        self.outcomes[name] = expected = {
            golden: [all(self.passes(turn, replies) for turn in turns) for replies in application]
            for golden, turns in TURNS.items()
        }
        for shown in (results, harness.load(name, self.root)):
            assert all(scores.passed == self.passes(case.id, application[case.repeat]) for case, scores in shown.rows)
            assert shown.summary.overall.metrics["pass_rate"].mean == fmean(map(fmean, expected.values()))
            assert headline.of(shown).counts.get("passed", 0) == sum(map(all, expected.values()))
            failing = {row["golden"] for row in CaseViews([shown]).find({"outcome": "failed"})}
            assert failing == {golden for golden, repeats in expected.items() if not all(repeats)}

    @rule(name=NAMES, application=APPLICATIONS)
    def run(self, name, application):
        self.score(name, application, overwrite=True)

    @precondition(lambda self: self.runs)
    @rule(data=st.data(), overwrite=st.booleans())
    def score_again(self, data, overwrite):
        name = data.draw(st.sampled_from(sorted(self.runs)))
        application, expects = self.runs[name]
        self.score(name, application, overwrite=overwrite or expects != self.expects)

    @precondition(lambda self: self.runs)
    @rule(data=st.data(), turn=st.sampled_from(IDS), passes=st.booleans(), chosen=st.booleans())
    def label(self, data, turn, passes, chosen):
        name = data.draw(st.sampled_from(sorted(self.runs)))
        results, (application, expects) = harness.load(name, self.root), self.runs[name]
        case = next(case for case in results.cases if case.id == turn)
        Labels(results).record([(case, passes)], chosen=chosen)
        self.labels.setdefault(self.seen(turn, application[0]), []).append((passes, expects[turn]))

    @rule(turn=st.sampled_from(IDS), change=st.sampled_from(EDITS))
    def edit(self, turn, change):
        self.expects[turn] = self.expects[turn] | change

    @precondition(lambda self: len(self.runs) == 2)
    @rule()
    def compare(self):
        (_, before), (_, after) = self.runs["first"], self.runs["second"]
        same = {golden for golden, turns in TURNS.items() if all(before[turn] == after[turn] for turn in turns)}
        if not same:
            return
        compared = harness.compare("first", "second", workspace=self.root)
        assert set(compared.goldens.changed) == TURNS.keys() - same
        if not any("labelled between" in note for note in compared.notes):
            old, new = self.outcomes["first"], self.outcomes["second"]
            assert set(compared.fixed) == {name for name in same if all(new[name]) and not all(old[name])}
            assert set(compared.broke) == {name for name in same if all(old[name]) and not all(new[name])}
            assert not (compared.broke and harness.gate("second", "first", workspace=self.root).passed)

    @precondition(lambda self: self.runs)
    @rule(data=st.data())
    def gate_without_a_baseline(self, data):
        name = data.draw(st.sampled_from(sorted(self.runs)))
        assert harness.gate(name, workspace=self.root).passed == all(map(all, self.outcomes[name].values()))

    @rule(reply=st.sampled_from(["red", "blue"]), overwrite=st.booleans())
    def reuse_a_name(self, reply, overwrite):
        goldens = [{"id": "a", "user_input": "a?", "must_include": ["red"]}]
        options = {"workspace": self.root, "name": "live", "metrics": "rubric", "overwrite": overwrite}
        options["target"] = lambda question: reply
        if (self.root / "phase1/live").exists() and not overwrite:
            with pytest.raises(harness.HarnessError, match="finished"):
                harness.run(goldens=goldens, **options)
        else:
            assert harness.run(goldens=goldens, **options).cases[0].response == reply

    @rule(calls=st.lists(st.sampled_from([None, [], ["look"], ["wipe"]]), min_size=2, max_size=2), labels=st.booleans())
    def unknown_calls_never_pass(self, calls, labels):
        def scored(made):
            turns = [{"user_input": "d?", "response": "red", "tool_calls": own} for own in made]
            row = {"id": "d", "turns": turns, "forbidden_tools": ["wipe"]}
            return harness.score([row], workspace=self.root, name="tools", metrics="tool_limits", overwrite=True)

        if labels:
            results = scored([[], []])
            Labels(results).record([(results.cases[-1], True)], chosen=True)
        expected = False if ["wipe"] in calls else None if None in calls else True
        assert scored(calls).scores[-1].passed is expected

    @precondition(lambda self: self.runs)
    @rule(data=st.data(), lost=st.sampled_from(["a", "b", "c#1", "c#2"]))
    def losing_an_answer_improves_nothing(self, data, lost):
        name = data.draw(st.sampled_from(sorted(self.runs)))
        cases = harness.load(name, self.root).cases
        options = {"workspace": self.root, "metrics": "rubric", "overwrite": True}
        whole = harness.score(cases, name="whole", **options)
        fewer = [case.model_copy(update={"response": None}) if case.id == lost else case for case in cases]
        less = harness.score(fewer, name="less", **options)
        rates = [run.summary.overall.metrics["pass_rate"].mean or 0 for run in (less, whole)]
        assert rates[0] <= rates[1] and not harness.compare(whole, less).fixed


test_every_view_follows_the_rules = Workspace.TestCase
test_every_view_follows_the_rules.settings = settings(max_examples=20, stateful_step_count=14)
