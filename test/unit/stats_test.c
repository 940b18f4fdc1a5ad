/* The accuracy of the statistics, where simple sums lose it. */
#include "suites.h"

#include <float.h>
#include <math.h>

static struct mlpeek_stats stats_of(struct mlpeek_tensor tensor, int threads)
{
    const struct mlpeek_reader reader = own_memory(threads);
    struct mlpeek_stats stats;
    ASSERT_OK(mlpeek_tensor_stats(&tensor, &reader, &stats));
    return stats;
}

/* Compares with two passes in long double over the finite values. */
static void expect_moments(struct mlpeek_stats stats, const float *values, int64_t count)
{
    long double sum = 0;
    long double spread = 0;
    long double finite = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += isfinite(values[i]) ? values[i] : 0;
        finite += isfinite(values[i]) != 0;
    }
    long double mean = sum / finite;
    for (int64_t i = 0; i < count; i++)
        spread += isfinite(values[i]) ? (values[i] - mean) * (values[i] - mean) : 0;
    double std = (double)sqrtl(spread / finite);
    ck_assert_double_le(fabs(stats.mean - (double)mean), (fabs((double)mean) + std) * 1e-14);
    ck_assert_double_le(fabs(stats.std - std), std * 1e-11);
}

START_TEST(a_billion_elements_with_a_large_mean_keep_their_spread)
{
    enum { ROW = 100003, ROWS = 10000 };
    static float row[ROW];
    for (int i = 0; i < ROW; i++)
        row[i] = 1e7F + (float)(random_bits() % 3);
    struct mlpeek_tensor tensor = vector_of(GGML_TYPE_F32, row, ROW);
    tensor.axes[tensor.rank++] = (struct mlpeek_axis){0, 1, ROWS, 0};
    struct mlpeek_stats stats = stats_of(tensor, 0);
    ck_assert_int_eq(stats.count, (int64_t)ROW * ROWS);
    expect_moments(stats, row, ROW);
}
END_TEST

START_TEST(any_length_with_outliers_and_holes_is_accurate_in_every_isa)
{
    static float values[9000];
    for (int round = 0; round < 300; round++) {
        int64_t count = 2 + random_bits() % (round % 2 ? 100 : 8998);
        fill_floats(values, count);
        for (int holes = round % 4; holes > 0; holes--)
            values[random_bits() % (count - 1)] = holes % 2 ? NAN : -INFINITY;
        values[0] = round % 3 ? values[0] : FLT_MAX;
        for (int isa = 0; use_isa(isa); isa++)
            expect_moments(stats_of(vector_of(GGML_TYPE_F32, values, count), 1), values, count);
    }
}
END_TEST

START_TEST(the_number_of_threads_changes_no_bit)
{
    enum { COUNT = 5000011 };
    static float values[COUNT];
    fill_floats(values, COUNT);
    values[4000000] = NAN;
    struct mlpeek_stats alone = stats_of(vector_of(GGML_TYPE_F32, values, COUNT), 1);
    ck_assert_int_eq(alone.first_nonfinite, 4000000);
    for (int threads = 2; threads <= 8; threads++) {
        struct mlpeek_stats together = stats_of(vector_of(GGML_TYPE_F32, values, COUNT), threads);
        ck_assert_mem_eq(&together, &alone, sizeof alone);
    }
}
END_TEST

START_TEST(wide_integers_keep_every_digit)
{
    const int64_t values[] = {INT64_MAX - 1, INT64_MAX - 3};
    struct mlpeek_stats stats = stats_of(vector_of(GGML_TYPE_I64, values, 2), 1);
    ck_assert(stats.integer_min == INT64_MAX - 3 && stats.integer_max == INT64_MAX - 1);
    ck_assert_double_eq(stats.std, 1);
}
END_TEST

START_TEST(extreme_doubles_neither_overflow_nor_vanish)
{
    const double huge[] = {DBL_MAX, NAN, -DBL_MAX, INFINITY};
    struct mlpeek_stats stats = stats_of(vector_of(GGML_TYPE_F64, huge, 4), 1);
    ck_assert(stats.nan == 1 && stats.posinf == 1 && stats.first_nonfinite == 1);
    ck_assert(stats.mean == 0 && stats.std == DBL_MAX);
    const double tiny[] = {DBL_MIN, -DBL_MIN};
    ck_assert_double_eq(stats_of(vector_of(GGML_TYPE_F64, tiny, 2), 1).std, DBL_MIN);
}
END_TEST

START_TEST(no_finite_element_means_no_number)
{
    const float values[] = {NAN, -INFINITY};
    for (int count = 0; count <= 2; count += 2) {
        struct mlpeek_stats stats = stats_of(vector_of(GGML_TYPE_F32, values, count), 1);
        ck_assert(stats.count == count && stats.zeros == 0 && stats.sum == 0);
        ck_assert(isnan(stats.min) && isnan(stats.max) && isnan(stats.mean) && isnan(stats.std));
    }
}
END_TEST

void add_stats_tests(TCase *tests)
{
    tcase_add_test(tests, a_billion_elements_with_a_large_mean_keep_their_spread);
    tcase_add_test(tests, any_length_with_outliers_and_holes_is_accurate_in_every_isa);
    tcase_add_test(tests, the_number_of_threads_changes_no_bit);
    tcase_add_test(tests, wide_integers_keep_every_digit);
    tcase_add_test(tests, extreme_doubles_neither_overflow_nor_vanish);
    tcase_add_test(tests, no_finite_element_means_no_number);
}
