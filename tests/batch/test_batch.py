import json
import resource
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pydantic import TypeAdapter

import kxray as api
from kxray.commands.batch import config as config_file
from kxray.commands.batch import history
from kxray.commands.job import Job
from kxray.core.errors import InputError
from kxray.core.options import Options
from kxray.core.parallel import fan_out, workers
from tests.support.cli import kxray

STORED = Path(__file__).with_name("stored")
JOB = "[[job]]\nname = 'n'\ncommand = 'evaluate'\ntarget = 'y'\nprediction = 'f'\n"
ONE_FILE = JOB + "files = 'a.csv'\n"


def table(right):
    """100 rows, of which `right` are predicted correctly."""
    rows = (f"{n % 2},{n % 2 if n < right else 1 - n % 2}\n" for n in range(100))
    return "y,f\n" + "".join(rows)


def stored_lines():
    lines = (STORED / "history-1.jsonl").read_bytes().splitlines()
    return [TypeAdapter(history.HistoryLine).validate_json(line) for line in lines]


@pytest.fixture
def config(tmp_path):
    """Writes a config beside three files, in a folder whose name looks like a glob."""
    (folder := tmp_path / "[nightly]").mkdir()
    for name, text in (("a", table(90)), ("b", ""), ("c", table(60))):
        (folder / f"{name}.csv").write_text(text)

    def write(text):
        (folder / "jobs.toml").write_text(text, encoding="utf-8")
        return folder / "jobs.toml"

    return write


def test_one_bad_file_does_not_stop_the_rest(config):
    path = config(JOB + "files = ['*.csv', 'a.csv', 'no*.csv']\nrequire = 'metrics.accuracy > 0.8'")
    done = kxray("batch", path, "--json")
    jobs = done.report["result"]["jobs"]
    statuses = [(job["source"], job["exit_status"]) for job in jobs]
    assert statuses == [("a.csv", 0), ("b.csv", 2), ("c.csv", 3), ("no*.csv", 2)]
    assert [bool(job["error"]) for job in jobs] == [job["report"] is None for job in jobs]
    assert jobs[2]["report"]["requirements"][0]["value"] == pytest.approx(0.6)
    assert done.status == 2
    assert "FAIL n: c.csv: metrics.accuracy > 0.8: found 0.6" in done.stderr
    suites = ElementTree.fromstring(kxray("batch", path, "--format", "junit").stdout)
    assert [suites.get(count) for count in ("tests", "failures", "errors")] == ["4", "1", "2"]


def test_a_fault_in_one_job_does_not_stop_the_rest(config, monkeypatch):
    run = Job.run
    monkeypatch.delenv("KXRAY_DEBUG", raising=False)
    monkeypatch.setattr(Job, "run", lambda job: 1 / 0 if "a.csv" in job.source else run(job))
    result = api.batch(config(JOB + "files = '*.csv'"))
    assert ([job.exit_status for job in result.jobs], result.exit_status) == ([1, 2, 0], 1)


def test_defaults_reach_the_jobs_that_take_them_and_requirements_add_up(config):
    defaults = "\ufeff[defaults]\nmax-columns = 2\nseed = 7\nrequire = 'metrics.accuracy > 0.95'\n"
    [job] = api.batch(config(defaults + ONE_FILE + "require = 'metrics.accuracy > 0.5'")).jobs
    assert job.report["settings"]["seed"] == 7
    assert [rule["status"] for rule in job.report["requirements"]] == ["fail", "pass"]


def test_a_requirement_can_reach_into_the_jobs(config):
    rule = "jobs[*].report.result.metrics.accuracy >= 0.8"
    done = kxray("batch", config(JOB + "files = '[ac].csv'"), "--require", rule, "--json")
    assert done.status == 3
    assert done.report["requirements"][0]["value"] == pytest.approx([0.9, 0.6])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no jobs"),
        ("[job]\nname = 'n'", "no jobs"),
        ("[[job]\n", "not TOML"),
        pytest.param("a = " + "[" * 5000, "not TOML", id="nested"),
        pytest.param("#" * 10_000_001, "may have 10 MB", id="large"),
        pytest.param("[[job]]\n" * 20_001, "more than 20,000 jobs", id="many"),
        ("[[jobs]]\n", "unknown key 'jobs'"),
        (JOB, "has no files"),
        (ONE_FILE + "treshold = 1", "Did you mean 'threshold'"),
        (ONE_FILE + "max_columns = 1", "evaluate has no key"),
        (ONE_FILE + "max_rows = 1\nmax-rows = 2", "twice"),
        (ONE_FILE + "seed = 'x'", "must be a whole number"),
        (ONE_FILE + "format = 'json'", "one report"),
        (ONE_FILE + "require = ['metrics.acu > 0']", "Did you mean 'metrics.auc'"),
        (ONE_FILE + ONE_FILE, "two jobs have this name"),
        (ONE_FILE.replace("evaluate", "batch"), "a job cannot run"),
        ("[defaults]\ntarjet = 'y'\n" + ONE_FILE, "Did you mean 'target'"),
        ("[[job]]\ncommand='baseline'\ntarget='y'\nfiles='*.csv'\noutput='b.json'", "one output"),
        (JOB + "files = '*.csv'\ndecisions = 'd.txt'", "one output"),
        (ONE_FILE + "decisions = 'jobs.toml'", "overwritten"),
        (
            "[defaults]\ndecisions = 'd.txt'\n" + ONE_FILE + ONE_FILE.replace("'n'", "'m'"),
            "overwritten",
        ),
    ],
)
def test_a_mistake_in_the_config_is_refused(config, text, message):
    with pytest.raises(InputError, match=message):
        api.batch(config(text))


def test_neither_report_nor_history_replaces_a_file_in_use(config):
    path = config(ONE_FILE)
    data, log = path.with_name("a.csv"), path.with_name("log.jsonl")
    for words in (("-o", data), ("--history", data), ("-o", path), ("--history", log, "-o", log)):
        assert "is an input" in kxray("batch", path, *words).stderr
    assert data.read_text() == table(90)


@pytest.mark.parametrize("text", ["a,b\n1,2\n", '{\n  "format": 1\n}'])
def test_history_is_not_appended_to_another_kind_of_file(config, tmp_path, text):
    (other := tmp_path / "other").write_text(text)
    with pytest.raises(InputError, match="not a history file"):
        api.batch(config(ONE_FILE), history=other)
    assert other.read_text() == text


@pytest.mark.parametrize(("own", "overall"), [(1, None), (2, 1)])
def test_a_jobs_own_cores_count_unless_the_batch_states_some(config, monkeypatch, own, overall):
    def note_threads(job):
        with workers(Options(jobs=job.options.jobs)):
            used.extend(fan_out(threading.current_thread, [()] * 2, "Asking"))
        raise InputError("done")

    used = []
    monkeypatch.setattr(Job, "run", note_threads)
    text = "[[job]]\ncommand = 'select'\ntarget = 'y'\nfiles = 'a.csv'\njobs = "
    api.batch(config(f"{text}{own}"), jobs=overall)
    assert used == [threading.current_thread()] * 2


def test_trends_follow_a_job_whose_file_changes_name(config, tmp_path):
    for name in ("a.csv", "c.csv"):
        path = config(JOB + f"files = '{name}'\nrequire = 'metrics[*].low > 0.7'")
        result = api.batch(path, history=tmp_path / "log")
    [trend] = [trend for trend in result.trends if trend.path == "metrics.accuracy"]
    assert [point.figure.value for point in trend.points] == pytest.approx([0.9, 0.6])
    page = kxray("batch", path, "--history", tmp_path / "log", "--format", "html").stdout
    assert [point.exit_status for point in trend.points] == [0, 3]
    assert "required: 0.7" in page
    assert 'href="#job-0"' in page and 'id="job-0"' in page


def test_the_files_of_one_job_have_a_trend_each(config, tmp_path):
    for _ in range(2):
        result = api.batch(config(JOB + "files = '*.csv'"), history=tmp_path / "log")
    past_runs = {
        trend.source: [round(point.figure.value, 6) for point in trend.points]
        for trend in result.trends
        if trend.path == "metrics.accuracy"
    }
    assert past_runs == {"a.csv": [0.9, 0.9], "c.csv": [0.6, 0.6]}


def test_a_config_and_a_history_of_the_first_format_still_open(config, tmp_path):
    log = shutil.copy(STORED / "history-1.jsonl", tmp_path)
    result = api.batch(config((STORED / "batch-1.toml").read_text()), history=log)
    assert (result.exit_status, result.warnings) == (0, ())
    assert {len(trend.points) for trend in result.trends} == {3}


def test_a_torn_or_newer_line_is_reported_and_spoils_no_other(config, tmp_path):
    (log := tmp_path / "log").write_text('{"history_version": 2}\n[1]\n{"history_version": 1, "ti')
    result = api.batch(config(ONE_FILE), history=log)
    assert json.loads(log.read_text().splitlines()[3])["name"] == "n"
    assert "line 1 and 2 more" in result.warnings[0].message


def test_no_value_in_a_history_stops_the_page(config, tmp_path):
    path, log = config(ONE_FILE), tmp_path / "log"
    api.batch(path, history=log)
    line = json.loads(log.read_text())

    def holding(figure):
        return {"figures": {"rows": dict.fromkeys(("value", "low", "high"), figure)}}

    usable = [holding(1.7e308), holding(-1.7e308), {"time": "0001-01-01T00:00+23:59", **holding(1)}]
    damaged = [*map(holding, (float("nan"), 10**400, "x")), {"time": 5}, {"name": []}]
    lines = [json.dumps(line | change) for change in (*usable, *damaged)]
    log.write_text("\n".join([*lines, "[" * 100_000]))
    done = kxray("batch", path, "--history", log, "--format", "html")
    assert done.status == 0
    assert "line 4 and 5 more" in done.stderr
    assert "rows (×1e308)" in done.stdout and "1.70e+308" in done.stdout


def test_trends_hold_the_last_ninety_runs(config, tmp_path):
    path, log = config(ONE_FILE), tmp_path / "log"
    api.batch(path, history=log)
    line = json.loads(log.read_text())
    log.write_text(
        "".join(json.dumps(line | {"time": f"{1900 + n}-01-01"}) + "\n" for n in range(100))
    )
    points = api.batch(path, history=log).trends[0].points
    assert (len(points), points[0].time) == (90, "1911-01-01")


def test_a_history_is_refused_only_after_warnings_that_cron_would_mail(
    config, tmp_path, monkeypatch
):
    words = (
        "batch",
        config(ONE_FILE),
        "--history",
        tmp_path / "log",
        "-q",
        "-o",
        tmp_path / "r.json",
    )
    assert kxray(*words).stderr == ""
    line = (tmp_path / "log").stat().st_size
    monkeypatch.setattr(history, "MOST_BYTES", 2.5 * line)
    nights = [kxray(*words) for _ in range(3)]
    assert [night.status for night in nights] == [0, 0, 2]
    assert all("Rename it" in night.stderr for night in nights)
    assert (tmp_path / "log").stat().st_size == 3 * line


@pytest.mark.parametrize(
    "text",
    [JOB + "files = '*.csv'", JOB + "files = '[ab].csv'\n" + ONE_FILE.replace("'n'", "'m'")],
)
def test_each_file_counts_towards_the_limit_on_jobs(config, monkeypatch, text):
    monkeypatch.setattr(config_file, "MOST_JOBS", 3)
    assert len(config_file.read_config(config(text))) == 3
    monkeypatch.setattr(config_file, "MOST_JOBS", 2)
    with pytest.raises(InputError, match="more than 2 jobs"):
        api.batch(config(text))


def test_concurrent_runs_keep_every_line_whole(tmp_path):
    lines = stored_lines()
    log = str(tmp_path / "log")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: history.append(log, lines * 20), range(16)))
    assert Path(log).read_text() == (STORED / "history-1.jsonl").read_text() * 320


def test_a_full_disk_leaves_no_half_line(tmp_path):
    lines = stored_lines()
    # Sparse, and so large that the limit touches no other file of this process.
    size = 2**30
    with (log := tmp_path / "log").open("wb") as file:
        file.truncate(size)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size + 100, limits[1]))
    try:
        with pytest.raises(InputError, match="Cannot write"):
            history.append(str(log), lines)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert log.stat().st_size == size
