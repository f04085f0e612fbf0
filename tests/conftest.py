import os

# As in the command line. Set before NumPy loads, since test processes already fill the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# For that reason too, --jobs defaults to one. Tests of parallel work name their own number.
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")

from hypothesis import settings

settings.register_profile("kxray", derandomize=True, deadline=None, database=None)
settings.load_profile("kxray")
