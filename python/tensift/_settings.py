"""What can be set and shown for the whole process."""

from tensift import _core


def set_num_threads(n: int) -> None:
    """Let each later call, from any thread, use up to `n` threads. No result depends on it.

    Zero restores the default: TENSIFT_NUM_THREADS, or else what the process's affinity, its cgroup
    quota and OMP_NUM_THREADS all allow.
    """
    _core.set_threads(n)


def get_num_threads() -> int:
    """Return the most threads that a call may use."""
    return _core.config()["threads"]


def release_scratch() -> None:
    """Free the memory kept between calls: scratch, and that of dropped NumPy results."""
    _core.release_scratch()


def show_config() -> None:
    """Print the version, the instruction set in use, the thread count and whether CUDA is built."""
    config = _core.config()
    print(f"tensift {_core.version}")
    print(f"instruction set: {config['isa']}")
    print(f"threads: {config['threads']}")
    print(f"CUDA back end: {'built' if config['cuda'] else 'not built'}")
