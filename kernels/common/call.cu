#include "common/call.cuh"

#include <stdarg.h>
#include <stdio.h>

namespace bundleops
{
namespace
{

constexpr size_t REASON_SIZE = 256;

// Beyond any GPU's memory, and low enough that no index or byte offset overflows.
constexpr int64_t MAX_ELEMENTS = int64_t{1} << 48;

// The unit in which a GPU's memory is mapped.
constexpr uintptr_t GPU_PAGE_SIZE = 2 << 20;

thread_local char last_error[2 * REASON_SIZE];

} // namespace

Call::Call(const char *name, bundleops_stream stream) : name_(name), stream_(stream)
{
}

Call::~Call()
{
    if (callers_device_ != device_)
        cudaSetDevice(callers_device_);
}

void Call::fail(bundleops_status status, const char *reason)
{
    if (!ok())
        return;
    status_ = status;
    snprintf(last_error, sizeof last_error, "%s: %s", name_, reason);
}

bool Call::require(bool condition, const char *format, ...)
{
    if (!condition) {
        char reason[REASON_SIZE];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(reason, sizeof reason, format, arguments);
        va_end(arguments);
        fail(BUNDLEOPS_INVALID_ARGUMENT, reason);
    }
    return ok();
}

bool Call::given(const char *name, const void *pointer)
{
    return require(pointer != nullptr, "%s is NULL", name);
}

bool Call::allocated(const void *memory)
{
    if (!memory)
        fail(BUNDLEOPS_OUT_OF_MEMORY, "out of host memory");
    return ok();
}

bool Call::cuda(cudaError_t error)
{
    if (error != cudaSuccess) {
        char reason[REASON_SIZE];
        snprintf(reason, sizeof reason, "%s (%d): %s", cudaGetErrorName(error), error,
                 cudaGetErrorString(error));
        fail(error == cudaErrorMemoryAllocation ? BUNDLEOPS_OUT_OF_MEMORY : BUNDLEOPS_CUDA_ERROR,
             reason);
    }
    return ok();
}

int64_t Call::count(const char *name, std::initializer_list<int64_t> dimensions)
{
    // Zeros are left out of the limit, so that any part of an accepted product is safe too.
    int64_t product = 1;
    bool empty = false;
    for (int64_t dimension : dimensions) {
        require(dimension >= 0, "%s has a negative size, %ld", name, dimension);
        if (!require(dimension <= MAX_ELEMENTS / product, "%s has over 2^48 elements", name))
            return 0;
        if (dimension == 0)
            empty = true;
        else
            product *= dimension;
    }
    return empty ? 0 : product;
}

size_t Call::any_dtype(bundleops_dtype dtype)
{
    size_t size = bundleops_dtype_size(dtype);
    require(size != 0, "dtype %d is unknown", dtype);
    return size;
}

size_t Call::float_dtype(bundleops_dtype dtype)
{
    require(dtype == BUNDLEOPS_FLOAT32 || dtype == BUNDLEOPS_FLOAT16 || dtype == BUNDLEOPS_BFLOAT16,
            "dtype %d is not float32, float16 or bfloat16", dtype);
    return bundleops_dtype_size(dtype);
}

void Call::array(const char *name, const void *pointer, int64_t count, size_t element_size)
{
    if (count == 0 || !given(name, pointer))
        return;
    if (!require(reinterpret_cast<uintptr_t>(pointer) % element_size == 0,
                 "%s is not aligned to its %zu-byte elements", name, element_size))
        return;

    // Asking takes longer than copying a small tensor, and small tensors come in crowds.
    uintptr_t page = reinterpret_cast<uintptr_t>(pointer) / GPU_PAGE_SIZE;
    if (page == known_page_)
        return;
    cudaPointerAttributes attributes;
    if (!cuda(cudaPointerGetAttributes(&attributes, pointer)))
        return;
    require(attributes.type != cudaMemoryTypeUnregistered, "%s is not in GPU memory", name);
    if (attributes.type == cudaMemoryTypeDevice) {
        use_device(name, attributes.device);
        known_page_ = page;
    }
}

void Call::use_device(const char *name, int device)
{
    if (device_ != NO_DEVICE) {
        require(device == device_, "%s is on GPU %d, but other arrays are on GPU %d", name, device,
                device_);
    } else if (cuda(cudaGetDevice(&callers_device_))) {
        device_ = device;
        if (device != callers_device_)
            cuda(cudaSetDevice(device));
    }
}

} // namespace bundleops

const char *bundleops_last_error(void)
{
    return bundleops::last_error;
}

size_t bundleops_dtype_size(bundleops_dtype dtype)
{
    switch (dtype) {
    case BUNDLEOPS_INT8:
    case BUNDLEOPS_UINT8:
        return sizeof(int8_t);
    case BUNDLEOPS_FLOAT16:
    case BUNDLEOPS_BFLOAT16:
        return sizeof(int16_t);
    case BUNDLEOPS_FLOAT32:
    case BUNDLEOPS_INT32:
        return sizeof(int32_t);
    case BUNDLEOPS_INT64:
        return sizeof(int64_t);
    }
    return 0;
}

bundleops_status bundleops_stream_wait(bundleops_stream stream, bundleops_stream producer)
{
    bundleops::Call call(__func__);
    cudaEvent_t event;
    if (call.cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming))) {
        if (call.cuda(cudaEventRecord(event, producer)))
            call.cuda(cudaStreamWaitEvent(stream, event, 0));
        call.cuda(cudaEventDestroy(event));
    }
    return call.status();
}
