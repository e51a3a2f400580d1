import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import config
from harness.metrics.replies import Result, read_label, read_result
from tests.helpers import ROOT

STRUCTURE = config.validate(config.read(ROOT / "configs/default.yaml"), "").suites["credit"].structure
LABELS = ["payment", "basic_admin", "complex"]


@pytest.mark.parametrize(
    ("reply", "verdict", "rules"),
    [
        ('```json\n{"eligible": true, "failedRules": []}\n```', True, ""),
        ('{"result": {"Eligible": "no", "failed_rules": ["r12", "R4: as for R5"]}}', False, "R4 R12"),
        ('{"eligible": false, "failedRules": ["R4", "R1', False, "R1 R4"),
        ("The applicant is eligible. All rules from R1 to R20 pass.", True, ""),
        ("Eligible: no rules failed.", True, ""),
        ("Not eligible: R4, R12.", False, "R4 R12"),
        ("The applicant isn't eligible. R1 passes, but R4 fails.", False, "R4"),
        ("Ineligible. It passed R1 and R2 and failed R4.", False, "R4"),
        ("Ineligible. R1 and R2 passed, R4 failed, R12 is not met.", False, "R4 R12"),
        ("Not eligible because of R4 and R12, and all other rules pass.", False, "R4 R12"),
        ("Declined. All rules pass except R13.", False, "R13"),
        ("Declined. It fails to meet R13. R2 is not violated.", False, "R13"),
        ("**Eligible:** No\nPassed rules:\n- R1\n- R2\nFailed rules:\n- R4", False, "R4"),
        (
            "R2 (SSN must be valid): FAIL\nR3: The email is fine. Pass\nR4 ❌\nR5 ✅\nVerdict: not eligible",
            False,
            "R2 R4",
        ),
        ("Not eligible, for these reasons:\n- R4: the income is low\n- R9: too many debts", False, "R4 R9"),
        ("No. It breaks R5.", False, "R5"),
        ("Eligible. None of the rules R1 to R15 failed.", True, ""),
        ("Not eligible. R1 and R2 passed, R3 did not.", False, "R3"),
        ('{"eligible": false, "failed_rules": "R1 (age), R2 (as for R9)"}', False, "R1 R2"),
        ('{"eligible": true, "failed_rules": "No failed rules"}', True, ""),
        pytest.param("Not eligible: " + "R1 fails, " * 3000, False, "R1", id="a model in a loop"),
        ("Declined - no SSN provided (R5).", False, "R5"),
        ("Rejected - false address given, R6 failed.", False, "R6"),
        ("Not eligible based on R1-R2.", False, "R1 R2"),
        ("Approved.\n| ID | Check | Result |\n|---|---|---|\n| R3 | age | Passed |", True, ""),
        ("Approved: no further action needed.", True, ""),
        ("Status: Declined - ❌ R3", False, "R3"),
        ("Not eligible. To qualify, they must fix R3.", False, "R3"),
        ("It doesn't qualify because of R4 to R6.", False, "R4 R5 R6"),
        ("Denied.\nFailed rules:\n- R3: email is N/A\n- R5: the SSN was skipped", False, "R3 R5"),
        ("Denied.\nViolations:\nR3: yes\nR4: no", False, "R3"),
        ("Denied. <b>R1</b> passed, <b>R2</b> failed.", False, "R2"),
        ("Approved.\n| Rules | Result |\n|---|---|\n| R1-R15 | Passed |", True, ""),
        ("Eligible:\nNo\n\nFailed rules:\nR4", False, "R4"),
        ("### Eligible\n**No**\n### Failed rules\n- R4", False, "R4"),
        ("Eligible\nNo rule failed.", True, ""),
        ("Eligible: no failed rules", True, ""),
        ("Eligible: no as R4 fails", False, "R4"),
        ("| Eligible | No |\n| Failed rules | R4 |", False, "R4"),
        ("| Eligible | Failed rules |\n|---|---|\n| No | R4, R5 |", False, "R4 R5"),
        ("Eligible - No. R4.", False, "R4"),
        ("So eligible is false, by R4.", False, "R4"),
        ("<eligible>false</eligible><failedRules>R4</failedRules>", False, "R4"),
        ("Eligible: ❌\nR4", False, "R4"),
        ("Denied.\n| Rule | Passed |\n|---|---|\n| R1 | Yes |\n| R2 | No |\n| R3 | N/A |", False, "R2"),
        ("Denied.\n| Rule | Is violated? |\n|---|---|\n| R1 | Yes |\n| R2 | No |", False, "R1"),
        ("Denied.\n| Rule | Check | Result |\n|---|---|---|\n| R1 | Age | Yes |\n| R2 | Debt | No |", False, "R2"),
        ("Denied.\n| Rule | Value | Result |\n|---|---|---|\n| R1 | No | Pass |\n| R2 | Yes | Fail |", False, "R2"),
        ("eligible: false\nR1: true\nR2: false\nR3: not applicable", False, "R2"),
        ("Denied. R1 passed: yes. R2 passed: no.", False, "R2"),
        ("I checked R1 through R15. Not eligible: R4.", False, "R4"),
        ("Not eligible. R1-R3 passed. R4 to R6 failed.", False, "R4 R5 R6"),
        ("Denied for R11. To become eligible, raise the score.", False, "R11"),
        ("The applicant does not qualify: R2.", False, "R2"),
        ("Maybe not eligible by R1.</think>Approved.", True, ""),
        ("<think>Maybe not eligible by R1.</think>Approved.", True, ""),
    ],
)
def test_a_result_is_read_from_json_or_prose(reply, verdict, rules):
    assert read_result(reply, STRUCTURE) == Result(verdict, tuple(rules.split()))


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "R4",
        "Not eligible because of R4. R5 and R6 look good.",
        "Denied for R4. No concerns: R5, R6.",
        "Approved. R1 gave us no trouble.",
        "To be eligible, R11 needs a score of 620. The application is denied.",
        "There are no debts.",
        "It is eligible. It is not eligible.",
        "Is it eligible?",
        "I can't say the applicant is eligible.",
        "<think>It is eligible so far",
        "I cannot determine whether the applicant, on the data given, is eligible.",
        '{"eligible": "maybe"}',
        '{"eligible": true or false}',
    ],
)
def test_a_reply_that_leaves_a_doubt_is_unreadable(reply):
    assert read_result(reply, STRUCTURE) is None


@given(
    st.dictionaries(st.integers(1, 20).map("R{}".format), st.booleans(), min_size=1),
    st.sampled_from(["\n", ", ", ". ", "; "]),
    st.sampled_from(["{} {}", "{}: {}", "{1} {0}"]),
)
def test_rules_said_to_pass_are_never_failures(outcomes, separator, form):
    failed = sorted((rule for rule, passed in outcomes.items() if not passed), key=lambda rule: int(rule[1:]))
    prose = separator.join(form.format(rule, "passed" if passed else "failed") for rule, passed in outcomes.items())
    as_json = json.dumps({"eligible": False, "failedRules": failed, "note": prose})
    assert (
        read_result(f"Not eligible.\n{prose}", STRUCTURE)
        == read_result(as_json, STRUCTURE)
        == Result(False, tuple(failed))
    )


@given(st.text(st.sampled_from('R14 {}[]":,.\nİ'), max_size=60))
def test_no_reply_crashes_the_reader(text):
    result = read_result(f"Denied.\n{text}", STRUCTURE)
    assert result is None or result.verdict is False


@given(
    st.sampled_from(LABELS),
    st.sampled_from([str.upper, str.title, str]),
    st.sampled_from(["", '"', "'", "**", "`"]),
    st.sampled_from(["", ".", "!\n"]),
)
def test_a_label_is_read_whatever_its_case_quotes_and_end(label, case, quote, end):
    assert read_label(f" {quote}{case(label)}{quote}{end}", LABELS) == label
    assert read_label(f"not {label}", LABELS) is None
