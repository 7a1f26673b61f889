"""One cell of a sweep, in memory. This is all that a worker runs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qpg_cli import progress
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.errors import QpgError
from qpg_cli.families.fitting import Fitted, fit_model
from qpg_cli.store.runs import new_record
from qpg_cli.sweeps.plan import Work
from qpg_cli.sweeps.scores import cell_scores
from qpg_cli.sweeps.workers import one_blas_thread
from qpg_cli.workflows.train import training_record


@dataclass(frozen=True, eq=False)
class TrainedCell:
    record: dict[str, Any]
    fitted: Fitted


def train_cell(datasets: Sequence[Dataset], marginals: bool, work: Work) -> TrainedCell | QpgError:
    """A fault is returned, not raised, so that the other cells go on."""
    started = time.perf_counter()
    try:
        with one_blas_thread(), progress.shown_by(None):
            dataset = work.rows(datasets)
            fitted = fit_model(work.config, dataset)
            record = new_record("train") | training_record(fitted, dataset)
            record["timings"] = {"fit_seconds": time.perf_counter() - started}
            record["metrics"] |= cell_scores(fitted, dataset, marginals)
    except QpgError as error:
        return QpgError(str(error))
    except Exception as error:
        return QpgError(f"{type(error).__name__}: {error}")
    return TrainedCell(record | {"status": "complete"}, fitted)
