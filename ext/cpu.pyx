"""What the CPU can run. Built with no special flags, so it loads anywhere."""

cdef extern from "simd.h":
    int cpu_has_avx2()


def has_avx2():
    return bool(cpu_has_avx2())
