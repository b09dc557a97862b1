from mirquant._native.portable import *  # noqa: F403
