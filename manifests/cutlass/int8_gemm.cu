#include "int8_gemm.h"

#include <cutlass/gemm/device/gemm_universal_adapter.h>

// These two need the adapter's declarations.
#include <cutlass/epilogue/threadblock/fusion/visitors.hpp>
#include <cutlass/gemm/kernel/default_gemm_universal_with_visitor.h>

namespace
{

namespace epilogue = cutlass::epilogue::threadblock;
using cute::_0;
using cute::_1;
using cutlass::half_t;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

constexpr int VECTOR_BYTES = 16;
constexpr int INPUT_ALIGNMENT = VECTOR_BYTES / sizeof(int8_t);
constexpr int OUTPUT_ALIGNMENT = VECTOR_BYTES / sizeof(half_t);
constexpr int MAINLOOP_STAGES = 3;
constexpr int EPILOGUE_STAGES = 1;
constexpr auto ROUNDING = cutlass::FloatRoundStyle::round_to_nearest;
constexpr auto AS_IS = cutlass::ComplexTransform::kNone;

using BlockTile = cutlass::gemm::GemmShape<128, 128, 64>;
using WarpTile = cutlass::gemm::GemmShape<64, 64, 64>;
using Instruction = cutlass::gemm::GemmShape<16, 8, 32>;

// The epilogue is a tree: Store(RowScales * (ColumnScales * accumulator)).
using Threads = epilogue::OutputTileThreadLayout<BlockTile, WarpTile, half_t, OUTPUT_ALIGNMENT,
                                                 EPILOGUE_STAGES>;
using RowScales = epilogue::VisitorColBroadcast<Threads, float, cute::Stride<_1, _0, _0>>;
using ColumnScales = epilogue::VisitorRowBroadcast<Threads, float, cute::Stride<_0, _1, _0>>;
template <typename Result>
using Multiply = epilogue::VisitorCompute<cutlass::multiplies, Result, float, ROUNDING>;
using Store = epilogue::VisitorAuxStore<Threads, half_t, ROUNDING, cute::Stride<int64_t, _1, _0>>;

using ByColumn = epilogue::Sm80EVT<Multiply<float>, ColumnScales, epilogue::VisitorAccFetch>;
using ByRow = epilogue::Sm80EVT<Multiply<half_t>, RowScales, ByColumn>;
using Epilogue = epilogue::Sm80EVT<Store, ByRow>;

// clang-format off
using Kernel = cutlass::gemm::kernel::DefaultGemmWithVisitor<
    int8_t, RowMajor, AS_IS, INPUT_ALIGNMENT,    // a
    int8_t, ColumnMajor, AS_IS, INPUT_ALIGNMENT, // b
    half_t, RowMajor, OUTPUT_ALIGNMENT,          // out
    int32_t, float,                              // sums, and the epilogue's arithmetic
    cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80, BlockTile, WarpTile, Instruction,
    Epilogue, cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<>, MAINLOOP_STAGES,
    cutlass::arch::OpMultiplyAddSaturate, EPILOGUE_STAGES>::GemmKernel;
// clang-format on
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

bool is_aligned(const void *array)
{
    return array && reinterpret_cast<uintptr_t>(array) % VECTOR_BYTES == 0;
}

} // namespace

cudaError_t int8_gemm(void *out, const int8_t *a, const int8_t *b, const float *row_scales,
                      const float *column_scales, int m, int n, int k, cudaStream_t stream)
{
    if (m <= 0 || n <= 0 || k <= 0 || k % INPUT_ALIGNMENT != 0 || n % OUTPUT_ALIGNMENT != 0)
        return cudaErrorInvalidValue;
    if (!is_aligned(out) || !is_aligned(a) || !is_aligned(b) || !is_aligned(column_scales) ||
        !row_scales)
        return cudaErrorInvalidValue;

    ByColumn::Arguments by_column = {{column_scales}, {}, {}};
    ByRow::Arguments by_row = {{row_scales}, by_column, {}};
    Epilogue::Arguments store = {by_row, {static_cast<half_t *>(out), {n, _1{}, _0{}}}};
    // The epilogue does the storing, so the usual C and D stay empty; and there is one batch.
    Gemm::Arguments arguments(cutlass::gemm::GemmUniversalMode::kGemm, {m, n, k}, 1, store, a, b,
                              nullptr, nullptr, 0, 0, 0, 0, k, k, 0, 0);
    if (Gemm{}(arguments, nullptr, stream) == cutlass::Status::kSuccess)
        return cudaSuccess;
    cudaError_t error = cudaGetLastError();
    return error == cudaSuccess ? cudaErrorUnknown : error;
}
