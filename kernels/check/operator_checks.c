#include "check/operator_checks.h"

#include "attention/attention_check.h"
#include "decoding/decoding_check.h"
#include "int8/int8_check.h"
#include "training/training_check.h"

const struct operator_check operator_checks[] = {
    {"adam", adam_check},
    {"flatten", flatten_check},
    {"unflatten", unflatten_check},
    {"quantize", quantize_check},
    {"quantize_rows", quantize_rows_check},
    {"dequantize", dequantize_check},
    {"rotary_fill", rotary_fill_check},
    {"rotary_apply", rotary_apply_check},
    {"padding_offsets", padding_offsets_check},
    {"remove_padding", remove_padding_check},
    {"rebuild_padding", rebuild_padding_check},
    {"last_tokens", last_tokens_check},
    {"split_qkv", split_qkv_check},
    {"merge_heads", merge_heads_check},
    {"kv_cache", kv_cache_check},
    {"kv_cache_int8", kv_cache_int8_check},
    {"penalties", penalties_check},
    {"top_p", top_p_check},
    {"advance", advance_check},
    {"detect_stop", detect_stop_check},
};

const size_t operator_check_count = sizeof operator_checks / sizeof *operator_checks;
