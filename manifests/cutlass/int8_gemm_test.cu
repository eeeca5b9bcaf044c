// The image's self-test runs this: int8_gemm against the same product on the CPU.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_fp16.h>
#include <random>
#include <vector>

#include "int8_gemm.h"

namespace
{

// No multiples of a tile, so that the edges are tested.
constexpr int M = 131, N = 264, K = 400;
constexpr double TOLERANCE = 1e-3; // one rounding to float16

void require(cudaError_t error)
{
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s (%d): %s\n", cudaGetErrorName(error), error,
                     cudaGetErrorString(error));
        std::exit(EXIT_FAILURE);
    }
}

template <typename T>
struct Array {
    std::vector<T> host;
    T *device = nullptr;

    Array(size_t count, float low, float high) : host(count)
    {
        static std::mt19937 generator;
        std::uniform_real_distribution<float> distribution(low, high);
        for (T &value : host)
            value = static_cast<T>(distribution(generator));
        require(cudaMalloc(&device, count * sizeof(T)));
        require(cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }
    Array(const Array &) = delete;
    ~Array()
    {
        cudaFree(device);
    }

    void download()
    {
        require(cudaMemcpy(host.data(), device, host.size() * sizeof(T), cudaMemcpyDeviceToHost));
    }
};

int dot(const int8_t *a, const int8_t *b)
{
    int sum = 0;
    for (int t = 0; t < K; t++)
        sum += a[t] * b[t];
    return sum;
}

} // namespace

int main()
{
    Array<int8_t> a(M * K, -127, 127), b(N * K, -127, 127);
    Array<float> row_scales(M, 0.001f, 0.02f), column_scales(N, 0.001f, 0.02f);
    Array<__half> out(M * N, 1000, 2000);
    require(int8_gemm(out.device, a.device, b.device, row_scales.device, column_scales.device, M, N,
                      K, nullptr));
    out.download();

    for (int i = 0; i < M; i++) {
        for (int j = 0; j < N; j++) {
            double scale = double{row_scales.host[i]} * column_scales.host[j];
            double want = scale * dot(&a.host[i * K], &b.host[j * K]);
            double got = __half2float(out.host[i * N + j]);
            if (!(std::fabs(got - want) <= TOLERANCE * (1 + std::fabs(want)))) {
                std::fprintf(stderr, "out[%d][%d] is %g, but should be %g\n", i, j, got, want);
                return EXIT_FAILURE;
            }
        }
    }
    std::printf("%d x %d x %d agrees with the CPU\n", M, N, K);
    return EXIT_SUCCESS;
}
