"""The engine, compiled for x86 CPUs with AVX2 and BMI2."""

include "engine.pxi"
