"""Calls the kernel of lib.rs on PyTorch's tensors, without a copy, and checks the answers."""

import argparse
import ctypes
import time
from ctypes import c_char_p, c_void_p, py_object
from pathlib import Path

import torch

# A capsule keeps the address of its name, so these live as long as the module.
FRESH, USED = b"dltensor_versioned", b"used_dltensor_versioned"

python = ctypes.pythonapi
python.PyCapsule_New.argtypes = [c_void_p, c_char_p, c_void_p]
python.PyCapsule_New.restype = py_object
python.PyCapsule_GetPointer.argtypes = [py_object, c_char_p]
python.PyCapsule_GetPointer.restype = c_void_p
python.PyCapsule_SetName.argtypes = [py_object, c_char_p]


class Library:
    """The functions of lib.rs."""

    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path.resolve()))
        self._library.queue_stream.restype = c_void_p
        self._library.collatz_steps.argtypes = [c_void_p, c_void_p]
        self._library.collatz_steps.restype = c_void_p
        self._stream: int | None = self._library.queue_stream()
        self.device = "cuda" if self._stream else "cpu"

    def collatz_steps(self, starts: torch.Tensor) -> torch.Tensor:
        """Like an operation of PyTorch's own, it is ordered with the current stream."""
        capsule = starts.__dlpack__(stream=self._stream, max_version=(1, 0))
        taken = python.PyCapsule_GetPointer(capsule, FRESH)
        python.PyCapsule_SetName(capsule, USED)
        stream = torch.cuda.current_stream().cuda_stream if self._stream else None
        steps = self._library.collatz_steps(taken, stream)
        if not steps:
            raise ValueError("the library refused the tensor")
        return torch.from_dlpack(python.PyCapsule_New(steps, FRESH, None))


def reference(numbers: torch.Tensor) -> torch.Tensor:
    steps = torch.zeros_like(numbers, dtype=torch.int32)
    while (going := numbers > 1).any():
        following = torch.where(numbers % 2 == 0, numbers // 2, 3 * numbers + 1)
        numbers = torch.where(going, following, numbers)
        steps += going
    return steps


def check(what: str, holds: bool) -> None:
    if not holds:
        raise SystemExit(f"error: it is not true that {what}")
    print(f"ok: {what}")


def check_streams(library: Library, starts: torch.Tensor, expected: torch.Tensor) -> None:
    with torch.cuda.stream(torch.cuda.Stream()):
        late, ballast = torch.ones_like(starts), torch.ones(8192, 8192, device="cuda")
        for _ in range(5):
            ballast = ballast @ ballast
        late.copy_(starts)
        # Both tensors lose their last reference while the GPU is still busy.
        steps = library.collatz_steps(late).clone()
        del late, ballast
        check("a busy stream is ordered both ways", torch.equal(steps, expected))
        del steps
    # The products left a workspace behind, so only a later tensor can be counted.
    time.sleep(0.1)
    held = torch.cuda.memory_allocated()
    library.collatz_steps(starts.clone())
    deadline = time.monotonic() + 10
    while torch.cuda.memory_allocated() > held and time.monotonic() < deadline:
        time.sleep(0.01)
    check("PyTorch gets its memory back", torch.cuda.memory_allocated() <= held)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libpytorch.so")
    library = Library(parser.parse_args().library)
    print(f"PyTorch {torch.__version__}, on {library.device}")

    starts = torch.arange(1, 200 * 300 + 1, device=library.device).reshape(200, 300)
    expected = reference(starts)
    steps = library.collatz_steps(starts)
    check("27 takes 111 steps", steps[0, 26].item() == 111)
    check("the kernel agrees with PyTorch", torch.equal(steps, expected))
    part = library.collatz_steps(starts[5::2, 1:].T)
    check("a strided part agrees", torch.equal(part, expected[5::2, 1:].T))
    check("an empty tensor stays empty", library.collatz_steps(starts[:0]).shape == (0, 300))
    if library.device == "cuda":
        check_streams(library, starts, expected)


if __name__ == "__main__":
    main()
