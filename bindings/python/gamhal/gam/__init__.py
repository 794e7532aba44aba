"""Generalized additive models from a data frame or a dict of columns.

>>> model = GAM([s("hour"), te("lon", "lat"), re("plane")], family="binomial").fit(frame, "late")
>>> model.predict(frame); model.summary(); model.plot()
"""

from ._effects import Effect
from ._model import GAM
from ._summary import Coefficient, SmoothSummary, Summary
from ._terms import ModelTerm, factor, linear, re, s, te

__all__ = ["GAM", "Coefficient", "Effect", "ModelTerm", "SmoothSummary", "Summary", "factor", "linear", "re", "s", "te"]
