from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import limits


def measure(subject: Fitted) -> bool | Skip:
    if subject.fit.family.least_squares:
        return Skip("Least squares needs no iteration.")
    if subject.fit.separation:
        return Skip("The data is separated, so there is no finite maximum to reach.")
    return subject.fit.converged


def judge(converged: bool, _: Thresholds) -> Judgement:
    if converged:
        return Judgement("pass", "The fit converged.", value=0)
    consequence = f"The fit did not converge in {limits.ITERATIONS} iterations, so no estimate is shown."
    return Judgement("fail", consequence, CHECK.remedy, 1)


CHECK: Check[Fitted, bool] = Check(
    name="convergence",
    question="Did the fit reach a maximum?",
    fault="the fit did not converge",
    rule=f"Fails when iteratively reweighted least squares has not settled after {limits.ITERATIONS} iterations.",
    remedy="Look for extreme values and for an offset that is not on the link's scale, or simplify the formula.",
    value="1 if it did not converge",
    needs=(needs.a_fit,),
    measure=measure,
    judge=judge,
    disqualifies=True,
)
