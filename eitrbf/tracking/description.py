"""What a run's page in the UI says first, in Markdown: why it failed, or its scores at each noise level."""

from eitrbf.experiment.record import Record
from eitrbf.report.table import number, percent

_SHOWN = ("mse", "mse_var", "mae", "mae_var")
_WIDTH = 13
_MOST_LEVELS = 30


def description(record: Record) -> str:
    if record.error is not None:
        # As a block of code on one line, so that nothing in the message is read as Markdown.
        message = " ".join(record.error.split())
        return f"**This run failed.** The artifact `traceback.txt` has the whole story.\n\n    {message}"
    rows = [row for row in record.scores if row["split"] == "test" and row["test_noise"] is not None]
    if not rows:
        return ""
    rows = rows[:_MOST_LEVELS]
    lines = [["Test noise", *(percent(row["test_noise"]) for row in rows)]]
    lines += [[name, *(number(row[name]) for row in rows)] for name in _SHOWN]
    # The UI shows few lines until asked, and sets a Markdown table's cells with no space between them.
    return "\n".join("    " + "".join(text.ljust(_WIDTH) for text in line).rstrip() for line in lines)
