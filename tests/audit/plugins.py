from assay.grading import Grade, Grader, Options, OutageError
from assay.grading.audit import Audit, Comparison, Mutant


def gullible(response, reference):
    return "step by step" in response or response == reference


def down(response):
    raise OutageError("The service is down.")


class AnagramAudit(Audit[str]):
    forms = (("[", "]"),)

    def answer(self):
        if self.reference == "crash":
            raise KeyError("no such word")
        return self.reference[::-1]

    def junk(self):
        yield "the word itself", f"[{self.reference}]"

    def faults(self):
        if len(self.reference) == 1:
            yield "One letter has no anagram."


class Anagram(Grader[str, Options]):
    """Pays the reference's letters in brackets, and forgets that they must be in another order."""

    version = "1"
    audit_type = AnagramAudit

    def grade(self, response):
        if response.startswith("[") and sorted(response.strip("[]")) == sorted(self.reference.lower()):
            return Grade.accepted("The letters are right.")
        return Grade.rejected("wrong_answer", "The letters are wrong.")


class Silent(Anagram):
    audit_type = None


class Misdeclared(Anagram):
    audit_type = "audit.plugins:NoSuchAudit"


class DigitsAudit(Audit[str]):
    def mutants(self, solution):
        for place, digit in enumerate(solution):
            yield Mutant(text=f"{solution[:place]}0{solution[place + 1 :]}", change=f"its {digit} made 0")

    def comparison(self, solution, mutants):
        task = {"grader": "text", "reference": solution, "responses": mutants}
        return Comparison(task=task, evidence=lambda result: f"It reads {result.details['extracted']}.")


class Digits(Grader[str, Options]):
    """Checks only as many digits as the reference has."""

    version = "1"
    audit_type = DigitsAudit

    def grade(self, response):
        if response.startswith(self.reference):
            return Grade.accepted("It begins well.")
        return Grade.rejected("wrong_answer", "It begins badly.")


class Length(Grader[None, Options]):
    version = "1"
    audit_type = "assay_rm.audit:RelativeAudit"

    def grade(self, response):
        return Grade.scored(len(response), "Longer is better.")
