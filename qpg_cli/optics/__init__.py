"""The physics: a circuit is independent sources, a real linear map, loss and homodyne detection.

Conventions, everywhere: ħ = 2 and x = a + a†, so a homodyne sample of the vacuum has variance 1.
V is the covariance of the samples; the paper's Σ is 2V. Gate signs are in `gates`.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]

DB_PER_UNIT_SQUEEZING = float(20 / np.log(10))
