"""What changed between two results, in the sentences that sum it up."""

from prognotype.artifacts.changes import Changes
from prognotype.reporting.wording import counted, listed


def changes_headline(changes: Changes) -> str:
    """Who joined or left, how many calls changed, and what became of the verdict."""
    return " ".join([_patients(changes), _calls(changes), _verdict(changes)])


def _patients(changes: Changes) -> str:
    moves = {"joined": changes.patients_added, "left": changes.patients_removed}
    phrases = [f"{counted(count, 'patient')} {verb}" for verb, count in moves.items() if count]
    return f"{listed(phrases)}." if phrases else "The patients are the same."


def _calls(changes: Changes) -> str:
    if not changes.calls_compared:
        return "No patient has a call in both results."
    return f"{changes.calls_changed:,} of {counted(changes.calls_compared, 'call')} changed."


def _verdict(changes: Changes) -> str:
    before = changes.before.verdict_words
    after = changes.after.verdict_words
    if before == after:
        return f"The verdict is still “{after}”."
    return f"The verdict changed from “{before}” to “{after}”."
