"""GPU solvers and REML fitting for generalized additive models. `gamhal.gam` fits them from a data frame.

Arrays of NumPy, PyTorch, CuPy or JAX go in, and the same kind comes out. Leading dimensions are a batch. `device` is
"cuda", "cuda:N", "reference" or a Device.
"""

from . import _core
from ._algebra import AlgebraPlan
from ._cholesky import (
    BatchedCholesky,
    BatchedCholeskySolution,
    CholeskyPlan,
    CholeskySolution,
    batched_cholesky,
    batched_cholesky_solve,
    cholesky_logdet,
    cholesky_lower,
    cholesky_solve,
    cholesky_solve_only,
)
from ._design import Binned, Design, Marginal, Term, TermColumns, bin
from ._device import Device, cuda_device_count, get_device
from ._device_array import DeviceArray, download, upload
from ._errors import DeviceError, NumericalError
from ._family import FamilyPlan, FamilySpec
from ._fit import Fit, FitProgress, FitWarning, Prediction, fit, predict
from ._model_matrix import Gram, ModelMatrixPlan
from ._penalty import Penalty, PenaltyPlan
from ._pivoted_qr import PivotedQrPlan, PivotedSolution, Pivoting, pivoted_least_squares
from ._plan import MemberStatus
from ._qr import BatchedQr, LeastSquaresSolution, QrPlan, batched_qr, least_squares
from ._refinement import RefinedSolution, RefinementPlan, RefinementReport, iterative_refinement_cholesky_solve
from ._symmetric import (
    DampedCholeskyPlan,
    DampedFactor,
    PivotedCholeskyPlan,
    SymmetricEigen,
    SymmetricEigenPlan,
    symmetric_eigen,
)

__version__ = _core.version()

__all__ = [
    "AlgebraPlan",
    "BatchedCholesky",
    "BatchedCholeskySolution",
    "BatchedQr",
    "Binned",
    "CholeskyPlan",
    "CholeskySolution",
    "DampedCholeskyPlan",
    "DampedFactor",
    "Design",
    "Device",
    "DeviceArray",
    "DeviceError",
    "FamilyPlan",
    "FamilySpec",
    "Fit",
    "FitProgress",
    "FitWarning",
    "Gram",
    "LeastSquaresSolution",
    "Marginal",
    "MemberStatus",
    "ModelMatrixPlan",
    "NumericalError",
    "Penalty",
    "PenaltyPlan",
    "PivotedCholeskyPlan",
    "PivotedQrPlan",
    "PivotedSolution",
    "Pivoting",
    "Prediction",
    "QrPlan",
    "RefinedSolution",
    "RefinementPlan",
    "RefinementReport",
    "SymmetricEigen",
    "SymmetricEigenPlan",
    "Term",
    "TermColumns",
    "batched_cholesky",
    "batched_cholesky_solve",
    "batched_qr",
    "bin",
    "cholesky_logdet",
    "cholesky_lower",
    "cholesky_solve",
    "cholesky_solve_only",
    "cuda_device_count",
    "download",
    "fit",
    "get_device",
    "iterative_refinement_cholesky_solve",
    "least_squares",
    "pivoted_least_squares",
    "predict",
    "symmetric_eigen",
    "upload",
]
