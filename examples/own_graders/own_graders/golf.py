from assay.grading import Grade, Grader, Options
from assay.grading.answers import unfenced


class GolfOptions(Options):
    language: str = "python"
    par: int = 40


class Golf(Grader[str, GolfOptions]):
    """Runs a program that must print the reference, and pays less for one that is longer than par."""

    version = "1"
    lane = "jail"

    def grade(self, response: str) -> Grade:
        program = unfenced(response)
        run = self.jail.run(program, language=self.options.language, time_limit_s=1)
        if run.verdict != "accepted":
            return Grade.rejected(run.verdict, run.feedback, stderr=run.stderr[-500:])
        if run.stdout.strip() != self.reference:
            return Grade.rejected("wrong_answer", "The program prints something else.")
        reward = min(1.0, self.options.par / max(1, len(program)))
        return Grade("accepted", reward, True, f"The program has {len(program)} characters.")
