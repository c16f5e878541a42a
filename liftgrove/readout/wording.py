"""The decision in two plain sentences, and what a reader must know beside it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from liftgrove.readout.numbers import Scale, percent, roughly
from liftgrove.readout.results import MetricResult, Readout

LABELS = {
    "ship": "Ship",
    "target": "Target",
    "keep_control": "Keep the control",
    "inconclusive": "Inconclusive",
    "invalid": "Invalid",
}
LONGEST_RULE = 110  # characters of a rule that fit in a headline
MOST_ARMS_NAMED = 3


def check_title(name: str) -> str:
    return name.replace("_", " ")


def quoted(message: str) -> str:
    """A health check's message, with its names in quotation marks."""
    return re.sub(r"`([^`]*)`", r"“\1”", message)


def joined(parts: Iterable[str]) -> str:
    *rest, last = parts
    return f"{', '.join(rest)} and {last}" if rest else last


@dataclass(frozen=True)
class Wording:
    readout: Readout

    def label(self, arm: str) -> str:
        """A bare 1 or true says nothing without its column."""
        is_bare = arm.isdecimal() or arm.lower() in ("true", "false", "yes", "no")
        return f"{self.readout.spec.treatment}\xa0=\xa0{arm}" if is_bare else arm

    def arm(self, arm: str) -> str:
        return f"“{self.label(arm)}”"

    def rule(self, words: str) -> str:
        """A flag is 0 or 1, where any other number would be `at most 0` or `above 0`."""
        for flag in self.readout.flags:
            for test, value in (("at most 0", 0), ("above 0", 1)):
                whole = rf"((?:^| and ){re.escape(flag)} is ){test}(?![.\de])"
                words = re.sub(whole, rf"\g<1>{value}", words)
        return words

    def sentences(self) -> tuple[str, str]:
        headline, reason = getattr(self, f"_{self.readout.decision}")()
        if self.readout.observational:
            headline = f"On observational data, not a randomised test: {headline}"
        if (waived := self._checks("waived")) and not self.readout.failed_checks:
            headline += f", if it was right to waive the {waived}"
        return f"{headline[0].upper()}{headline[1:]}.", f"{reason}."

    def caveats(self) -> tuple[str, ...]:
        readout, caveats = self.readout, []
        if readout.failed_checks:
            return ()
        if readout.observational:
            caveats.append(
                "Units were not assigned at random. These effects are causal only if the features "
                "hold everything that swayed both a unit's arm and its outcome."
            )
        if readout.population == "treated":
            caveats.append(
                "The arms overlap poorly, so effects are those on the treated units. The data do "
                "not show what the treatment would do for anyone unlike them."
            )
        for metric in readout.metrics:
            worse = [self.arm(r.arm) for r in metric.effects if r.verdict == "worse"]
            if worse and metric.role == "secondary":
                caveats.append(
                    f"The secondary metric {metric.metric} is worse under {joined(worse)}. Only "
                    "guardrails can stop a decision."
                )
        if readout.arm is not None:
            caveats += self._passed_over(readout.arm)
        if readout.decision in ("ship", "target"):
            caveats += self._unbounded_guardrails()
        return tuple(caveats)

    def who_responds(self) -> str:
        readout = self.readout
        if not readout.spec.features:
            return "No features were given, so this readout covers the average effect alone."
        if readout.population == "treated":
            return "The arms overlap too poorly to say who responds, or to value a targeting rule."
        metric = readout.metrics[0].metric
        if readout.heterogeneity is None or readout.heterogeneity.p_value is None:
            return "These data are too few, or too alike, to tell whether the effect varies."
        if varying := [self.arm(e.arm) for e in readout.heterogeneity.effects if e.detected]:
            return f"For {joined(varying)}, the effect on {metric} differs from unit to unit."
        return (
            f"There is no evidence that the effect on {metric} differs from unit to unit. The "
            "average is the best estimate for everyone, and no targeting rule is proposed."
        )

    def _ship(self) -> tuple[str, str]:
        readout, primary = self.readout, self.readout.metrics[0]
        assert readout.arm is not None
        change = f"{self._change(primary, readout.arm)} against {self.arm(readout.control)}"
        if readout.population == "treated":
            headline = f"ship {self.arm(readout.arm)} to units like those that got it"
            return headline, f"Among them it {change}"
        ending = ", and no targeting rule was confirmed to do better" if readout.targeting else ""
        return f"ship {self.arm(readout.arm)} to everyone", f"It {change}{ending}"

    def _target(self) -> tuple[str, str]:
        policy, primary = self.readout.policy, self.readout.metrics[0]
        assert policy is not None
        treating = [rule for rule in policy.rules if rule.action != policy.arms[0]]
        if len(treating) == 1 and len(treating[0].description) <= LONGEST_RULE:
            share, rule = percent(policy.share_treated), self.rule(treating[0].description)
            headline = f"give {self.arm(treating[0].action)} only where {rule} ({share} of units)"
        else:
            shares = [(arm, policy.share_by_arm[arm]) for arm in policy.arms[1:]]
            given = (f"{self.arm(arm)} to {percent(share)}" for arm, share in shares if share)
            headline = f"give {joined(given)} of units, by the targeting rule"
        rival, gain, why = policy.best_arm, policy.gain_over_best_arm, "the best single arm"
        if (gain.ci_low or 0) <= 0:
            rival, gain = policy.arms[0], policy.gain_over_control
            why = "and no arm is shown to be both better and safe for all"
        change = Scale.of(primary).change(gain, primary.metric, primary.sign)
        return headline, f"That {change} compared with giving everyone {self.arm(rival)}, {why}"

    def _keep_control(self) -> tuple[str, str]:
        primary, faults = self.readout.metrics[0], []
        for result in primary.effects[:MOST_ARMS_NAMED]:
            arm = result.arm
            if result.verdict == "worse":
                faults.append(f"{self.arm(arm)} {self._change(primary, arm)}")
                continue
            harmed = next(m for m in self.readout.metrics if m.of(arm).safety == "harmed")
            faults.append(f"{self.arm(arm)} breaks a guardrail, as it {self._change(harmed, arm)}")
        if len(primary.effects) > MOST_ARMS_NAMED:
            faults.append("every other arm does harm too")
        among = "Among the units that got it, " if self.readout.population == "treated" else ""
        return f"keep {self.arm(self.readout.control)}", among + joined(faults)

    def _inconclusive(self) -> tuple[str, str]:
        readout, power, primary = self.readout, self.readout.power, self.readout.metrics[0]
        if power is None:
            return "there is no answer yet", "The data are too few, or too alike, to measure it"
        metric = next(m for m in readout.metrics if m.metric == power.metric)
        scale, arm = Scale.of(metric), self.arm(power.arm)
        more = f"about {roughly(power.more_units)} more units"
        if readout.population == "treated":
            more += ", in the same proportions"
        elif readout.spec.cluster:
            more += ", in new clusters"
        if metric.role == "guardrail":
            worry = f"There are signs that it harms {metric.metric}"
            if metric.max_drop is not None:
                limit = scale.size(metric.max_drop)
                worry = f"It could worsen {metric.metric} by more than the {limit} allowed"
            return (
                f"do not ship {arm} yet: it improves {primary.metric}, but may not be safe",
                f"{worry}, and settling that would take {more.replace('about', 'at least')}",
            )
        subject = f"{arm} was not" if len(primary.effects) == 1 else "no arm was"
        if any(result.verdict == "better" for result in primary.effects):
            subject = "no arm that keeps the guardrails was"
        among = " among the treated" if readout.population == "treated" else ""
        return (
            f"{subject} shown to improve {primary.metric}{among}",
            "The smallest effect that these data could reliably detect is "
            f"{scale.size(power.smallest_detectable_effect)}, and detecting "
            f"{scale.size(power.effect_sought)} would take {more}",
        )

    def _invalid(self) -> tuple[str, str]:
        message = quoted(self.readout.health[self.readout.failed_checks[0]].message)
        first_sentence = re.split(r"\. (?=[A-Z])", message)[0].removesuffix(".")
        return f"do not act on these data: they failed the {self._checks('failed')}", first_sentence

    def _change(self, metric: MetricResult, arm: str) -> str:
        return Scale.of(metric).change(metric.of(arm).effect, metric.metric)

    def _checks(self, status: str) -> str:
        titles = [check_title(c.name) for c in self.readout.health.checks if c.status == status]
        return f"{joined(titles)} check{'s' * (len(titles) > 1)}" if titles else ""

    def _passed_over(self, shipped: str) -> list[str]:
        """The other arms that did better, or nearly as well."""
        primary, notes = self.readout.metrics[0], []
        chosen = primary.of(shipped).effect
        for rival in primary.effects:
            if rival.arm == shipped or rival.verdict != "better":
                continue
            lead = primary.sign * ((chosen.estimate or 0) - (rival.effect.estimate or 0))
            if lead < 0:
                notes.append(f"{self.arm(rival.arm)} gains more, but is not shown to be safe.")
            elif (chosen.ci_low or 0) <= (rival.effect.estimate or 0) <= (chosen.ci_high or 0):
                notes.append(f"{self.arm(rival.arm)} may be as good: the two are close.")
        return notes

    def _unbounded_guardrails(self) -> list[str]:
        """Without a margin, a noisy guardrail passes. So say how much harm could be hiding."""
        readout, notes = self.readout, []
        guardrails = readout.targeting.guardrails if readout.targeting else ()
        under_rule = {guardrail.metric: guardrail.change for guardrail in guardrails}
        for metric in readout.metrics:
            if metric.role != "guardrail" or metric.max_drop is not None:
                continue
            change = metric.of(readout.arm).effect if readout.arm else under_rule[metric.metric]
            worst = min(metric.sign * end for end in change.interval(0.95))
            if worst < 0:
                notes.append(
                    f"The guardrail {metric.metric} shows no clear harm, but could be up to "
                    f"{Scale.of(metric).size(-worst)} worse. Give it a max_drop to set a limit."
                )
        return notes
