"""Every address names its credentials and endpoint, so that no default can leave loopback."""

import gzip
import os

import pytest

from kxray import InputError
from kxray.commands.inspect.options import InspectOptions
from tests.support.buckets import BUCKET, serving
from tests.support.cli import kxray
from tests.support.tables import as_lists, cells, mixed_table

TABLE = mixed_table()
ADDRESSES = {
    "s3": "s3://key:hunter2@{bucket}/{key}?region=us-east-1&scheme=http&endpoint_override={at}",
    "gs": "gs://anonymous@{bucket}/{key}?scheme=http&endpoint_override={at}",
}


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    objects = {
        "t.csv": TABLE.to_csv(index=False).encode(),
        "t.csv.gz": gzip.compress(TABLE.to_csv(index=False).encode()),
        "t.parquet": TABLE.to_parquet(),
        "parts/half=a/0.parquet": TABLE[:30].to_parquet(index=False),
        "parts/half=b/0.parquet": TABLE[30:].to_parquet(index=False),
    }
    root = tmp_path_factory.mktemp("bucket")
    TABLE.to_csv(root / "t.zip", index=False)
    for key, content in objects.items():
        (root / key).parent.mkdir(parents=True, exist_ok=True)
        (root / key).write_bytes(content)
    with pytest.MonkeyPatch.context() as patch, serving(root) as at:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        yield at


@pytest.fixture(params=ADDRESSES)
def address(request, endpoint):
    return lambda key: ADDRESSES[request.param].format(bucket=BUCKET, key=key, at=endpoint)


@pytest.mark.parametrize("key", ["t.csv", "t.csv.gz", "t.zip", "t.parquet"])
def test_a_file_in_a_bucket(address, key):
    assert cells(address(key)) == as_lists(TABLE)


def test_a_partitioned_folder_in_a_bucket(address):
    assert cells(address("parts")) == as_lists(TABLE.assign(half=["a"] * 30 + ["b"] * 30))


@pytest.mark.parametrize("key, cause", [("absent.csv", "nothing at"), ("private", "Cannot read")])
def test_what_cannot_be_had_is_refused_without_the_secret(address, key, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        cells(address(key))
    assert "hunter2" not in str(refusal.value)


def test_a_report_names_the_object_but_not_the_secret(address):
    done = kxray("inspect", address("t.csv"), "--json")
    assert done.report["input"]["source"].endswith(f"://{BUCKET}/t.csv")
    assert "hunter2" not in done.stdout + done.stderr


def test_no_secret_reaches_the_settings_a_batch_report_or_a_history(address, tmp_path):
    settings = InspectOptions(join=address("t.csv"), on=("amount",)).settings()
    assert settings["join"].endswith(f"://{BUCKET}/t.csv")

    config, history = tmp_path / "jobs.toml", tmp_path / "history.jsonl"
    config.write_text(f'[[job]]\nname = "a"\ncommand = "inspect"\nfiles = ["{address("t.csv")}"]')
    done = kxray("batch", config, "--history", history, "--json")
    assert done.status == 0
    assert "hunter2" not in done.stdout + done.stderr + history.read_text()
