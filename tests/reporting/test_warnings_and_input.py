import pytest

from tests.support.cli import kxray

LATE = "y,f\n" + "0,0.2\n1,0.7\n,0.5\n1,0.4\n" * 25
SCORE = ("evaluate", "-", "-t", "y", "-p", "f")


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        (("--fail-on", "blank_target"), 3, "Left out 25 of 100 rows"),
        (("--fail-on", "century,encoding"), 0, "no such warning"),
        (("--fail-on", "leak"), 4, "`evaluate` does not look for that"),
        (("--fail-on", "laek"), 2, "Did you mean 'leak'"),
        (("--fail-on", "blank_target", "--labelled-only"), 0, "known sooner"),
        (("--require", "input.rows >= 100"), 0, "found 100"),
        (("--require", "input.rows_used >= 100"), 3, "found 75"),
        (("--require", "input.columns.y.missing == 0"), 3, "found 25"),
        (("--require", "input.columns[*].missing < 30"), 0, "holds for all 2"),
        (("--require", "input.columns.z.missing == 0"), 2, "has no 'z'"),
        (("--require", "input.row > 0"), 2, "Did you mean 'input.rows'"),
    ],
)
def test_anything_can_gate(options, status, said):
    done = kxray(*SCORE, *options, "--json", stdin=LATE)
    assert done.status == status and said in " ".join(done.stderr.split())


def test_late_labels_are_counted():
    assert (
        kxray(*SCORE, "--labelled-only", "--json", stdin=LATE).report["result"]["unlabelled_rows"]
        == 25
    )


@pytest.mark.parametrize(
    ("key", "options"), [("fail-on = 'blank_target'", ()), ("", ("--fail-on", "blank_target"))]
)
def test_a_batch_gates_on_its_jobs_warnings(tmp_path, key, options):
    (tmp_path / "late.csv").write_text(LATE)
    job = "[[job]]\ncommand = 'evaluate'\nfiles = 'late.csv'\ntarget = 'y'\nprediction = 'f'\n"
    (tmp_path / "jobs.toml").write_text(f"[defaults]\n{key}\n{job}")
    assert kxray("batch", tmp_path / "jobs.toml", *options).status == 3


def test_default_predictions_do_not_reach_a_baseline(tmp_path):
    (tmp_path / "late.csv").write_text(LATE)
    job = "[[job]]\ncommand = 'baseline'\nfiles = 'late.csv'\noutput = 'base.json'\n"
    (tmp_path / "jobs.toml").write_text(f"[defaults]\nprediction = 'elsewhere'\n{job}")
    assert kxray("batch", tmp_path / "jobs.toml").status == 0
