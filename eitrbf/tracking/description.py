"""What a run's page in the UI says first, in Markdown: why it failed, or its scores at each noise level."""

from eitrbf.experiment.record import Record
from eitrbf.report.table import number, percent

_COLUMNS = {"mse": "MSE", "mse_var": "its variance", "mae": "MAE", "mae_var": "its variance", "ssim": "SSIM"}
_MOST_LEVELS = 30


def description(record: Record) -> str:
    if record.error is not None:
        # As a block of code on one line, so that nothing in the message is read as Markdown.
        message = " ".join(record.error.split())
        return f"**This run failed.** The artifact `traceback.txt` has the whole story.\n\n    {message}"
    rows = [row for row in record.scores if row["split"] == "test" and row["test_noise"] is not None]
    if not rows:
        return ""
    lines = [["Test noise", *_COLUMNS.values()], ["---"] * (len(_COLUMNS) + 1)]
    for row in rows[:_MOST_LEVELS]:
        lines.append(
            [percent(row["test_noise"]), *(number(row[name]) if name in row else "" for name in _COLUMNS)]
        )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
