import numpy as np
from numpy.typing import NDArray

def solve(
    kernel: NDArray[np.float32],
    limits: NDArray[np.float64],
    weights: NDArray[np.float64],
    residuals: NDArray[np.float64],
) -> None: ...
