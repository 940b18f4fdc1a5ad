/* Every decoder against ggml's, in every instruction set that this CPU runs. */
#include "suites.h"

#include <math.h>

static void expect_as_ggml(struct oracle oracle, const void *bytes, size_t blocks)
{
    size_t count = blocks * (size_t)oracle.format->block_size;
    float *expected = malloc(count * sizeof(float));
    float *decoded = malloc(count * sizeof(float));
    oracle.to_float(bytes, expected, (int64_t)count);
    for (int isa = 0; use_isa(isa); isa++) {
        memset(decoded, 0x55, count * sizeof(float));
        mlpeek_decode(oracle.format, oracle.grid, bytes, blocks, decoded);
        ck_assert_msg(same_floats(decoded, expected, count), "%s differs with %s",
                      oracle.format->name, mlpeek_isa());
    }
    free(expected);
    free(decoded);
}

START_TEST(every_type_decodes_as_in_ggml)
{
    if (!is_live(_i))
        return;
    struct oracle oracle = oracle_for(_i);
    ck_assert_msg(oracle.format, "no decoder for %s", ggml_type_name(_i));
    if (!oracle.to_float)
        return;

    /* Enough blocks for every kind of scale, in a buffer with no slack for an overrun. */
    const size_t blocks = 20011;
    uint8_t *bytes = malloc(blocks * ggml_type_size(_i));
    fill_bytes(bytes, blocks * ggml_type_size(_i));
    expect_as_ggml(oracle, bytes, blocks);
    if (_i != GGML_TYPE_Q8_K) {
        fill_quantized(_i, bytes, 512, 4);
        expect_as_ggml(oracle, bytes, 2048 / (size_t)oracle.format->block_size);
        ggml_quantize_free();
    }
    free(bytes);
}
END_TEST

START_TEST(every_half_decodes_as_in_ggml_alone_and_as_a_scale)
{
    static uint16_t halves[65536];
    static uint8_t blocks[65536][18];
    fill_bytes(blocks, sizeof blocks);
    for (size_t bits = 0; bits < 65536; bits++) {
        halves[bits] = (uint16_t)bits;
        memcpy(blocks[bits], &halves[bits], 2);
    }
    expect_as_ggml(oracle_for(GGML_TYPE_F16), halves, 65536);
    expect_as_ggml(oracle_for(GGML_TYPE_BF16), halves, 65536);
    expect_as_ggml(oracle_for(GGML_TYPE_Q4_0), blocks, 65536);
}
END_TEST

START_TEST(q8_1_is_q8_0_with_a_sum_after_the_scale)
{
    uint8_t block[36];
    uint8_t as_q8_0[34];
    for (int round = 0; round < 1000; round++) {
        fill_bytes(block, sizeof block);
        memcpy(as_q8_0, block, 2);
        memcpy(as_q8_0 + 2, block + 4, 32);
        float expected[32];
        float decoded[32];
        oracle_for(GGML_TYPE_Q8_0).to_float(as_q8_0, expected, 32);
        for (int isa = 0; use_isa(isa); isa++) {
            mlpeek_decode(oracle_for(GGML_TYPE_Q8_1).format, NULL, block, 1, decoded);
            ck_assert(same_floats(decoded, expected, 32));
        }
    }
}
END_TEST

START_TEST(a_format_must_agree_in_name_and_sizes)
{
    ck_assert_str_eq(mlpeek_format_find("q4_0", 32, 18)->name, "q4_0");
    ck_assert_ptr_null(mlpeek_format_find("q4_0", 32, 20));
    ck_assert_ptr_null(mlpeek_format_find("q4_0", 64, 18));
    ck_assert_ptr_null(mlpeek_format_find("tl2", 32, 18));
    ck_assert(!mlpeek_isa_select("mmx"));
}
END_TEST

START_TEST(scales_never_vouch_for_a_bad_block)
{
    if (!is_live(_i) || !ggml_is_quantized(_i) || !oracle_for(_i).to_float)
        return;
    const struct mlpeek_reader reader = own_memory(1);
    ggml_to_float_t to_float = oracle_for(_i).to_float;
    uint8_t block[512];
    float values[MLPEEK_MAX_BLOCK_SIZE];
    struct mlpeek_tensor tensor = vector_of(_i, block, ggml_blck_size(_i));
    for (int round = 0; round < 2000; round++) {
        fill_bytes(block, ggml_type_size(_i));
        to_float(block, values, ggml_blck_size(_i));
        bool expected = true;
        for (int64_t i = 0; i < ggml_blck_size(_i); i++)
            expected &= isfinite(values[i]) != 0;
        bool finite;
        ASSERT_OK(mlpeek_tensor_is_finite(&tensor, &reader, &finite));
        ck_assert_msg(finite == expected, "%s in round %d", ggml_type_name(_i), round);
    }
}
END_TEST

void add_codec_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_type_decodes_as_in_ggml, 0, GGML_TYPE_COUNT);
    tcase_add_test(tests, every_half_decodes_as_in_ggml_alone_and_as_a_scale);
    tcase_add_test(tests, q8_1_is_q8_0_with_a_sum_after_the_scale);
    tcase_add_test(tests, a_format_must_agree_in_name_and_sizes);
    tcase_add_loop_test(tests, scales_never_vouch_for_a_bad_block, 0, GGML_TYPE_COUNT);
}
