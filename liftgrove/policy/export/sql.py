"""A CASE expression in standard SQL, whose value is the arm's label."""

from liftgrove.conditions import Condition, Level, number_text
from liftgrove.policy.export.plan import LARGEST, Plan


def sql(plan: Plan) -> str:
    rules, default = plan.shortest()
    if not rules:
        return _literal(default) + "\n"
    lines = ["CASE"]
    for rule in rules:
        test = "\n   AND ".join(_test(plan, condition) for condition in rule.conditions)
        lines += [f"  WHEN {test}", f"  THEN {_literal(rule.action)}"]
    return "\n".join([*lines, f"  ELSE {_literal(default)}", "END\n"])


def _test(plan: Plan, condition: Condition) -> str:
    column = '"' + plan.attributes[condition.feature].replace('"', '""') + '"'
    kind, levels = plan.kinds[condition.feature], condition.one_of or condition.none_of or ()
    if kind == "category" and not any(str(level)[:1].isalpha() for level in levels):
        column = f"CAST({column} AS VARCHAR)"  # codes and dates need not be stored as text
    choices = [] if condition.accepts_no_value else [_present(column, plan.present(condition))]
    if condition.missing:
        choices.append(f"{column} IS NULL")
        if kind != "boolean":
            choices.append(f"{column} > {LARGEST}" if kind == "number" else f"{column} = ''")
    return choices[0] if len(choices) == 1 else f"({' OR '.join(choices)})"


def _present(column: str, condition: Condition) -> str:
    if condition.one_of:
        return f"{column} IN ({', '.join(map(_literal, condition.one_of))})"
    if condition.none_of:
        return f"{column} NOT IN ({', '.join(map(_literal, condition.none_of))})"
    bounds = condition.bounds
    if condition.below is None and condition.at_most is None:
        bounds.append(("<=", LARGEST))  # DuckDB and PostgreSQL put NaN above every number
    return " AND ".join(f"{column} {sign} {_number(limit)}" for sign, limit in bounds)


def _number(number: float) -> str:
    # Without an exponent this is a DECIMAL, and a long one does not convert to the same double.
    text = number_text(number)
    return text + "e0" if len(text) > 15 and "e" not in text else text


def _literal(value: Level) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return "'" + value.replace("'", "''") + "'"
