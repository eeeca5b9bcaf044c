// The host side of every operator: argument checks, the choice of GPU, launches and errors.
#pragma once

#include <cuda_runtime.h>
#include <initializer_list>

#include "bundleops.h"

namespace bundleops
{

constexpr int WARP_SIZE = 32;

__host__ __device__ constexpr int64_t divide_up(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

// Lengths come from GPU memory, where nobody has checked them.
__device__ inline int64_t clamp_length(int64_t length, int64_t limit)
{
    return length < 0 ? 0 : length < limit ? length : limit;
}

// Keeps a template parameter from being deduced from an argument.
template <typename T>
struct Exactly {
    using Type = T;
};

// One call into the library. Its first failure sticks, and turns all that follows into no-ops.
class Call
{
  public:
    explicit Call(const char *name, bundleops_stream stream = nullptr);
    ~Call();
    Call(const Call &) = delete;
    Call &operator=(const Call &) = delete;

    bundleops_status status() const
    {
        return status_;
    }
    bool ok() const
    {
        return status_ == BUNDLEOPS_OK;
    }

    // These return ok().
    bool require(bool condition, const char *format, ...) __attribute__((format(printf, 3, 4)));
    bool given(const char *name, const void *pointer);
    bool allocated(const void *memory);
    bool cuda(cudaError_t error);

    // The product of the dimensions, or 0 after a failure.
    int64_t count(const char *name, std::initializer_list<int64_t> dimensions);

    // These return the size of an element.
    size_t any_dtype(bundleops_dtype dtype);
    size_t float_dtype(bundleops_dtype dtype);

    // Checks an array that a kernel will touch, and moves the call to the GPU that holds it.
    void array(const char *name, const void *pointer, int64_t count, size_t element_size);
    template <typename T>
    void array(const char *name, const T *pointer, int64_t count)
    {
        static_assert(sizeof(T) == alignof(T), "a struct is not aligned to its size");
        array(name, pointer, count, sizeof(T));
    }
    template <typename T>
    void optional(const char *name, const T *pointer)
    {
        array(name, pointer, pointer != nullptr);
    }

    template <typename... Parameters>
    void launch(void (*kernel)(Parameters...), int64_t blocks, dim3 threads,
                typename Exactly<Parameters>::Type... arguments)
    {
        void *addresses[] = {&arguments...};
        if (blocks > 0 && require(blocks <= INT32_MAX, "the arrays are too large for one launch"))
            cuda(cudaLaunchKernel(reinterpret_cast<const void *>(kernel), dim3(blocks), threads,
                                  addresses, 0, stream_));
    }

  private:
    static constexpr int NO_DEVICE = -1;

    void fail(bundleops_status status, const char *reason);
    void use_device(const char *name, int device);

    const char *name_;
    cudaStream_t stream_;
    bundleops_status status_ = BUNDLEOPS_OK;
    int device_ = NO_DEVICE;
    int callers_device_ = NO_DEVICE;
    uintptr_t known_page_ = UINTPTR_MAX;
};

} // namespace bundleops
