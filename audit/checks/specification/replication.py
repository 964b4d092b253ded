import math
from collections.abc import Sequence

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.diagnostics.replication.matching import Attempt, Line, nearest_attempt


def measure(subject: Fitted) -> Attempt | Skip:
    if not subject.spec.claimed:
        return Skip("No table was claimed.")
    if not subject.fit.converged:
        return Skip("The fit did not converge, so there is nothing to compare the table with.", "inconclusive")
    return nearest_attempt(subject.stated_fit, subject.spec, subject.peers, subject.plan)


def judge(attempt: Attempt, _: Thresholds) -> Judgement:
    lines = attempt.lines
    wrong = [line for line in attempt.lines if not line.matches]
    if not lines:
        return Judgement("inconclusive", "No claimed coefficient has a finite estimate to compare with.")
    evidence = evidence_table(
        "The claimed table beside ours",
        {
            "Term": "text",
            "Claimed": "text",
            "Ours": "number",
            "Claimed SE": "text",
            "Our SE": "number",
            "Match": "text",
        },
        [
            (each.claim.term, each.claim.estimate.text, each.estimate, each.claim.se.text, each.se, _yes(each.matches))
            for each in sorted(lines, key=lambda line: line.matches)
        ],
    )
    under = f" with {prose.listing(attempt.departures)}" if attempt.departures else ""
    if wrong:
        consequence = (
            f"The claimed table does not replicate{under}: {len(wrong):,} of its {prose.count(len(lines), 'row')} "
            f"{'differs' if len(wrong) == 1 else 'differ'}, and no other convention explains that. {_fault(wrong)}"
        )
        return Judgement("fail", consequence, CHECK.remedy, len(wrong), evidence=evidence)
    lacking = f" It leaves out {prose.listing(attempt.unclaimed, 4)}." if attempt.unclaimed else ""
    if any(line.claim.se.text and math.isnan(line.se) for line in lines):
        lacking += " Its standard errors are not compared, as a penalised fit has none."
    if attempt.variant:
        lacking += f" It has {attempt.variant}, which differ a little from ours."
    if under:
        consequence = f"The claimed table replicates only{under}.{lacking}"
        action = "Declare that convention in the plan, or have the table redone under the plan's."
        return Judgement("warn", consequence, action, 0, evidence=evidence)
    consequence = f"The claimed table replicates to its last printed digit ({prose.count(len(lines), 'row')}).{lacking}"
    return Judgement("info" if lacking else "pass", consequence, "", 0, evidence=evidence)


def _yes(matches: bool) -> str:
    return "yes" if matches else "no"


def _fault(wrong: Sequence[Line]) -> str:
    line = min(wrong, key=lambda line: (line.known, line.estimate_matches))
    claim = line.claim
    if not line.known:
        return f"'{claim.term}' is not a coefficient of this specification."
    if not line.estimate_matches:
        return f"{claim.term} is claimed as {claim.estimate.text or 'blank'}, and is {prose.number(line.estimate, 7)}."
    return f"The standard error of {claim.term} is claimed as {claim.se.text}, and is {prose.number(line.se, 7)}."


CHECK: Check[Fitted, Attempt] = Check(
    name="replication",
    question="Does the modeller's own table follow from this data?",
    fault="the modeller's table does not match the data under this plan",
    rule="Each estimate and standard error in the `claimed` table must match ours to its last printed digit. "
    "Warns if the table matches only under another convention: another type of standard error, reference "
    "level, event, set of rows or weights, or scikit-learn's default penalty. Fails if it matches under "
    "none. A small difference in how another program computes the same standard errors is only info.",
    remedy="Ask the modeller for the rows and the code behind the table. To audit a model on other rows than it was "
    "fitted to, give its `coefficients`.",
    value="the number of the table's rows that match under no convention",
    needs=(needs.a_fit,),
    measure=measure,
    judge=judge,
)
