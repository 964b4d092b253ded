from audit.checks.mechanism import Check, Judgement, Skip, Thresholds
from audit.checks.subject import Subject
from audit.fitting.solver import MOST_ITERATIONS


def measure(subject: Subject) -> bool | Skip:
    if subject.fit.family.least_squares:
        return Skip("Least squares needs no iteration.")
    if subject.fit.solution.separation:
        return Skip("The data is separated, so there is no finite maximum to reach.")
    return subject.fit.solution.converged


def judge(converged: bool, _: Thresholds) -> Judgement:
    if converged:
        return Judgement("pass", "The fit converged.", value=0)
    consequence = f"The fit did not converge in {MOST_ITERATIONS} iterations, so no estimate is shown."
    return Judgement("fail", consequence, CHECK.remedy, 1)


CHECK: Check[Subject, bool] = Check(
    name="convergence",
    question="Did the fit reach a maximum?",
    rule=f"Fails when iteratively reweighted least squares has not settled after {MOST_ITERATIONS} iterations.",
    remedy="Look for extreme values and for an offset that is not on the link's scale, or simplify the formula.",
    value="1 if it did not converge",
    measure=measure,
    judge=judge,
    disqualifies=True,
)
