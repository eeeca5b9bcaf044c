"""Real PyTorch and CuPy tensors, through each protocol, on streams other than the default."""

import pytest

torch = pytest.importorskip("torch", reason="needs a GPU and PyTorch")
cupy = pytest.importorskip("cupy", reason="needs a GPU and CuPy")
pytestmark = pytest.mark.gpu

# Long enough that work on the wrong stream would run first, and read zeros.
DELAY_CYCLES = 50_000_000


class OnlyInterface:
    def __init__(self, tensor):
        self.__cuda_array_interface__ = tensor.__cuda_array_interface__


class OnlyDlpack:
    def __init__(self, tensor):
        self.__dlpack__ = tensor.__dlpack__
        self.__dlpack_device__ = tensor.__dlpack_device__


def as_is(tensor):
    return tensor


@pytest.mark.parametrize(
    ("wrap", "names_stream", "dtype"),
    [
        (as_is, False, torch.bfloat16),
        (OnlyInterface, True, torch.float16),
        (OnlyDlpack, True, torch.bfloat16),
        (OnlyDlpack, False, torch.float32),
    ],
)
def test_torch(ops, wrap, names_stream, dtype):
    x = torch.zeros(4, 1000, dtype=dtype, device="cuda")[1:]
    out = torch.zeros_like(x, dtype=torch.int8)
    ops.quantize(out, x)  # loading a kernel waits for the GPU, which would hide a race
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda._sleep(DELAY_CYCLES)
        x.fill_(5)
        ops.quantize(wrap(out), wrap(x), stream=stream if names_stream else None)
    torch.cuda.synchronize()
    assert (out == 5).all()


@pytest.mark.parametrize("wrap", [as_is, OnlyInterface, OnlyDlpack])
@pytest.mark.parametrize("elsewhere", [False, True])
def test_cupy(ops, wrap, elsewhere):
    x, fives = cupy.zeros((3, 1000), cupy.float16), cupy.full((3, 1000), 5, cupy.float16)
    out = cupy.zeros(x.shape, cupy.int8)
    other = cupy.cuda.Stream(non_blocking=True) if elsewhere else None
    ops.quantize(out, x)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(DELAY_CYCLES)
        x.data.copy_from_device_async(fives.data, x.nbytes, stream)
        ops.quantize(wrap(out), wrap(x), stream=other)
    torch.cuda.synchronize()
    assert (out.get() == 5).all()


def test_frameworks_mix(ops):
    param = torch.nn.Parameter(torch.arange(3.0, device="cuda"))
    flat = cupy.zeros(5, cupy.float32)
    ops.flatten(flat, [param, cupy.ones(2, cupy.float32)])
    assert flat.tolist() == [0, 1, 2, 1, 1]


def test_adam_plan_with_cupy(ops):
    param, mean, square, master = cupy.ones(5, cupy.float16), *cupy.zeros((3, 5), cupy.float32)
    step, options = cupy.zeros(1, cupy.float32), ops.AdamOptions(lr=0.25)
    plan = ops.AdamPlan([ops.AdamTensor(param, mean, square, step, master)], grad_dtype="float32")
    plan.step([cupy.full(5, 3, cupy.float32)], options)
    plan.step([None], options)
    assert (param.tolist(), step.tolist()) == ([-0.25] * 5, [1])
    with pytest.raises(ValueError, match=r"gradient 0 must have shape \(5,\)"):
        plan.step([cupy.ones(4, cupy.float32)], options)


@pytest.mark.parametrize("wrap", [as_is, OnlyInterface, OnlyDlpack])
def test_transposed_tensors_are_refused(ops, wrap):
    for x in (torch.zeros(3, 4, device="cuda").T, cupy.zeros((3, 4), cupy.float32).T):
        with pytest.raises(ValueError, match="x must be contiguous"):
            ops.quantize(cupy.zeros((4, 3), cupy.int8), wrap(x))


def test_cpu_tensors_are_refused(ops):
    for x in (torch.zeros(3), torch.zeros(3).numpy()):
        with pytest.raises(TypeError, match="x is not on a GPU"):
            ops.quantize(cupy.zeros(3, cupy.int8), x)
