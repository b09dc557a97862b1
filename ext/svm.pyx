"""The dual problem of a support vector machine, by sequential minimal optimisation.

Each step moves the pair of multipliers that gains most, by the second-order rule of Fan, Chen and
Lin (2005), to the tolerance that libsvm uses. Unlike libsvm it can start from an earlier solution,
reads the kernel in place, and needs no import of scikit-learn, which takes longer than most fits.
"""

from libc.math cimport INFINITY

cdef double TOLERANCE = 1e-3


def solve(const float[:, ::1] kernel, const double[::1] limits, double[::1] weights, double[::1] residuals):
    """Improve `weights` and `residuals` in place.

    A sample's weight lies between 0 and its limit, whose sign is that of its class. Its residual is
    its class (+1 or -1) less its score without the bias. So weights of 0 and the classes are a start,
    and so is the solution for smaller limits.
    """
    cdef Py_ssize_t size = limits.shape[0], up = 0, down, i, turn
    cdef double highest = 0, lowest = 0, gap, curvature, best, step
    cdef const float *first
    cdef const float *second
    if not size == kernel.shape[0] == kernel.shape[1] == weights.shape[0] == residuals.shape[0]:
        raise ValueError("the arrays must have one entry for each sample")
    cdef float[::1] diagonal = kernel[0].copy()
    with nogil:
        for i in range(size):
            diagonal[i] = kernel[i, i]
        for turn in range(max(200 * size, 100000)):
            highest = -INFINITY
            for i in range(size):
                if residuals[i] > highest and weights[i] < max(limits[i], 0):
                    highest, up = residuals[i], i
            first = &kernel[up, 0]
            lowest, best, down = INFINITY, 0, -1
            for i in range(size):
                if weights[i] > min(limits[i], 0):
                    lowest = min(lowest, residuals[i])
                    gap = highest - residuals[i]
                    curvature = max(<double>diagonal[up] + diagonal[i] - 2 * first[i], 1e-12)
                    if gap > 0 and gap * gap > best * curvature:
                        best, down = gap * gap / curvature, i
            if highest - lowest < TOLERANCE or down < 0:
                break
            step = best / (highest - residuals[down])
            step = min(step, max(limits[up], 0) - weights[up], weights[down] - min(limits[down], 0))
            weights[up] = min(weights[up] + step, max(limits[up], 0))
            weights[down] = max(weights[down] - step, min(limits[down], 0))
            second = &kernel[down, 0]
            for i in range(size):
                residuals[i] -= step * (<double>first[i] - second[i])
