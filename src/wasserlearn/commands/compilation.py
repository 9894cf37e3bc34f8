"""The first run after installation: announce the compilation, and start some of it in parallel."""

import subprocess
import sys
from typing import Any

from joblib import cpu_count
from numba.core import event


class _CompilationListener(event.Listener):
    """On numba's first compilation, prints a message and optionally runs this module."""

    def __init__(self, use_subprocess: bool) -> None:
        self.use_subprocess = use_subprocess
        self.has_started = False

    def on_start(self, _: Any) -> None:
        if self.has_started:
            return
        self.has_started = True
        print("Compiling the solvers, which only a first run does.", file=sys.stderr, flush=True)
        if self.use_subprocess:  # a process compiles one function at a time; the cache is shared
            self.process = subprocess.Popen(
                [sys.executable, "-Pm", __name__],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def on_end(self, _: Any) -> None:
        pass


def register_compilation_listener(n_jobs: int) -> None:
    """Announce any compilation. Unless `n_jobs` is 1, a subprocess then compiles the late steps."""
    event.register("numba:compile", _CompilationListener(n_jobs != 1 and cpu_count() > 1))


def _compile_late_steps() -> None:
    """Run the map's observables and the spectral embedding on a small input, to fill the cache."""
    import numpy as np

    from wasserlearn.analysis.maps import fit_map_observables
    from wasserlearn.graphs.neighbor_graph import NeighborGraph

    features = np.random.default_rng(0).normal(size=(120, 5))
    fit_map_observables(features, seed=0, max_samples=len(features), n_init=1)
    _ = NeighborGraph().fit(features).spectral_embedding


if __name__ == "__main__":
    _compile_late_steps()
