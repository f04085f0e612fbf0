"""Peak memory while sampling a large PostgreSQL table.

The table is made in the server of KXRAY_TEST_POSTGRES, or else in a temporary one that
.ci/with-postgres starts. The memory is that of kxray's process, without the server's.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.meter import KXRAY, ONE_THREAD, measure
from tests.support.postgres import execute, new_database

MOST_MEGABYTES = 1_000
# Twenty columns: a key, amounts with blanks, prices, counts, labels, a flag and times.
COLUMNS = (
    "i AS id",
    *(f"CASE WHEN random() > 0.05 THEN exp(3 * random()) END AS amount{n}" for n in range(5)),
    *(f"(500 * random())::numeric(8, 2) AS price{n}" for n in range(2)),
    *(f"(40 * random())::integer AS count{n}" for n in range(4)),
    *(f"'region ' || (9 * random())::integer AS label{n}" for n in range(4)),
    "md5(i::text)::uuid AS token",
    "random() < 0.3 AS flag",
    "DATE '2020-01-01' + (1500 * random())::integer AS day",
    "TIMESTAMPTZ '2020-01-01 00:00+00' + random() * INTERVAL '1500 days' AS moment",
)


def sampling(rows):
    print(f"Sampling with `kxray inspect` (limit {MOST_MEGABYTES:,} MB)")
    with new_database() as address:
        table = f"SELECT {', '.join(COLUMNS)} FROM generate_series(1, {rows}) AS i"
        [(size,)] = execute(
            address,
            "SELECT setseed(0)::text",
            f"CREATE UNLOGGED TABLE orders AS {table}",
            "SELECT pg_table_size('orders')",
        )
        used = measure(*KXRAY, "inspect", address, "--quiet", env=ONE_THREAD)
    print(
        f"  PostgreSQL {size / 1e9:.2f} GB, {rows:,} rows x {len(COLUMNS)}: "
        f"{used.megabytes:,.0f} MB, {used.seconds:.1f} s, {used.cpu_seconds:.1f} s of CPU"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    given = parser.parse_args()
    if "KXRAY_TEST_POSTGRES" in os.environ:
        sampling(given.rows)
    else:
        launcher = Path(__file__).parents[1] / ".ci" / "with-postgres"
        subprocess.run([launcher, sys.executable, "-m", __spec__.name, *sys.argv[1:]], check=True)


if __name__ == "__main__":
    main()
