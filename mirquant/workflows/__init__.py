"""Whole studies: finding the samples, counting them side by side, and keeping what is finished."""
