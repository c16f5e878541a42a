"""The rule for people to read."""

from liftgrove.conditions import describe
from liftgrove.policy.results import Policy
from liftgrove.policy.rules import rules_of


def words(policy: Policy) -> str:
    if policy.ranking is not None:
        lines = [
            "Rank units by predicted effect, net of cost. The service gives each unit's action:",
            *(f"- {rule.action}: {rule.description} ({rule.share:.1%})" for rule in policy.rules),
        ]
    elif len(policy.rules) == 1:
        lines = [f"Give everyone {policy.rules[0].action}."]
    else:
        lines = ["The first rule met decides. A missing value meets only the tests that say so."]
        for number, rule in enumerate(rules_of(policy), start=1):
            opening = f"If {describe(rule.conditions)}" if rule.conditions else "Otherwise"
            lines.append(f"{number}. {opening}, give {rule.action}.")
    return "\n".join([*lines, "", policy.summary, ""])
