"""Decides an application for the Woody's Hardware store card. It is eligible only if all 20 rules pass."""

import re
from collections.abc import Callable
from datetime import date
from fractions import Fraction
from typing import Any

REQUIRED = """applicantId firstName lastName dateOfBirth ssn email phone address yearsAtAddress employmentStatus
annualIncome monthlyHousingPayment requestedCreditLimit existingStoreCardholder bankruptcyLast7Years creditScore
numberOfOpenCreditLines monthlyDebtPayments citizenshipStatus consentToCreditCheck applicationDate"""


def number(value: Any) -> Fraction:
    """A JSON number, exactly. A string or a boolean is not one."""
    if type(value) not in (int, float):
        raise TypeError(value)
    return Fraction(str(value))


def matches(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text) is not None


def is_adult(a: Any) -> bool:
    born, today = date.fromisoformat(a["dateOfBirth"]), date.fromisoformat(a["applicationDate"])
    return (born.year + 18, born.month, born.day) <= (today.year, today.month, today.day)


def percent_of_monthly_income(a: Any, field: str) -> Fraction:
    monthly = number(a["annualIncome"]) / 12
    if monthly <= 0:
        raise ValueError(monthly)
    return 100 * number(a[field]) / monthly


def is_complete(a: Any) -> bool:
    has_address = all(a["address"][part] not in (None, "", [], {}) for part in ("street", "city", "state", "zip"))
    return has_address and all(a[field] is not None for field in REQUIRED.split())


RULES: dict[str, Callable[[Any], bool]] = {
    "R1": is_adult,
    "R2": lambda a: matches(r"[0-9]{3}-[0-9]{2}-[0-9]{4}", a["ssn"]) and a["ssn"] != "000-00-0000",
    "R3": lambda a: matches(r"[^@\s]+@[^@\s]+\.[^@\s]+", a["email"]) and len(re.findall("[0-9]", a["phone"])) == 10,
    "R4": lambda a: a["citizenshipStatus"] in ("US_CITIZEN", "PERMANENT_RESIDENT"),
    "R5": lambda a: a["address"]["state"] in ("CA", "TX", "AZ", "NV", "OR", "WA"),
    "R6": lambda a: number(a["annualIncome"]) >= 12000,
    "R7": lambda a: a["employmentStatus"] in ("employed", "self_employed", "retired"),
    "R8": lambda a: percent_of_monthly_income(a, "monthlyDebtPayments") <= 45,
    "R9": lambda a: 0 < percent_of_monthly_income(a, "monthlyHousingPayment") <= 50,
    "R10": lambda a: a["bankruptcyLast7Years"] is False,
    "R11": lambda a: number(a["creditScore"]) >= 620,
    "R12": lambda a: a["existingStoreCardholder"] is False,
    "R13": lambda a: a["consentToCreditCheck"] is True,
    "R14": lambda a: 200 <= number(a["requestedCreditLimit"]) <= 10000,
    "R15": lambda a: number(a["requestedCreditLimit"]) <= number(a["annualIncome"]) / 5,
    "R16": lambda a: number(a["yearsAtAddress"]) >= 0.5,
    "R17": lambda a: matches(r"[0-9]{5}(-[0-9]{4})?", a["address"]["zip"]),
    "R18": lambda a: number(a["numberOfOpenCreditLines"]) <= 15,
    "R19": lambda a: all(matches(r"[A-Za-z'-]+", a[field]) for field in ("firstName", "lastName")),
    "R20": is_complete,
}


def passes(rule: Callable[[Any], bool], application: Any) -> bool:
    """A rule that cannot be evaluated fails."""
    try:
        return rule(application)
    except (KeyError, TypeError, ValueError):
        return False


def evaluate(application: Any) -> dict[str, Any]:
    results = {name: passes(rule, application) for name, rule in RULES.items()}
    failed = [name for name, passed in results.items() if not passed]
    return {"eligible": not failed, "failedRules": failed, "rules": results}
