/* Comparisons and the numbers behind pictures, in every instruction set, against plain loops. */
#include "suites.h"

#include <math.h>
#include <mlpeek/compare.h>
#include <mlpeek/picture.h>
#include <string.h>

/* Ragged against every tile, piece and vector, with enough tiles for threads. */
enum { COLUMNS = 1031, ROWS = 523, COUNT = COLUMNS * ROWS };

static float actual[ROWS][COLUMNS];
static double expected[COLUMNS][ROWS];

static struct mlpeek_tensor matrix_of(const char *name, int64_t bytes, const void *data,
                                      int64_t column_step, int64_t row_step)
{
    return (struct mlpeek_tensor){
        .format = mlpeek_format_find(name, 1, bytes),
        .address = (uintptr_t)data,
        .rank = 2,
        .axes = {{0, 1, COLUMNS, column_step * bytes}, {0, 1, ROWS, row_step * bytes}},
    };
}

static struct mlpeek_tensor filled(void)
{
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++)
            expected[column][row] = actual[row][column] = (float)((row * 7 + column * 3) % 21 - 10);
    }
    return matrix_of("f32", 4, actual, 1, COLUMNS);
}

START_TEST(a_comparison_finds_the_first_and_the_largest_across_tiles)
{
    struct mlpeek_tensor one = filled();
    struct mlpeek_tensor other = matrix_of("f64", 8, expected, ROWS, 1);
    actual[9][2] += 3;
    actual[8][1030] += 3; /* In a later tile, but earlier in order. */
    actual[5][1029] += 1;
    actual[0][0] += 0.25F;
    actual[522][1030] = NAN;
    expected[7][300] = actual[300][7] = -INFINITY;
    const struct mlpeek_tolerance tolerance = {.absolute = 0.5};
    for (int isa = 0; use_isa(isa); isa++) {
        struct mlpeek_reader reader = own_memory(isa + 1);
        struct mlpeek_difference found;
        ASSERT_OK(mlpeek_tensor_compare(&one, &reader, &other, &reader, &tolerance, &found));
        ck_assert_int_eq(found.mismatches, 4);
        ck_assert_int_eq(found.nonfinite_disagreements, 1);
        ck_assert_int_eq(found.finite, COUNT - 2);
        ck_assert_int_eq(found.first_mismatch, 5 * COLUMNS + 1029);
        ck_assert_int_eq(found.max_abs_at, 8 * COLUMNS + 1030);
        ck_assert_double_eq(found.max_abs, 3);
        double squares = found.expected_rms * found.expected_rms * (COUNT - 2);
        ck_assert_double_eq_tol(found.nmse * squares, 19.0625, 1e-9);
    }
    struct mlpeek_reader reader = own_memory(1);
    struct mlpeek_difference found;
    other.axes[1].count--;
    ck_assert_int_eq(mlpeek_tensor_compare(&one, &reader, &other, &reader, &tolerance, &found).code,
                     MLPEEK_INVALID);
}

START_TEST(a_histogram_leaves_out_what_is_in_no_bin)
{
    struct mlpeek_tensor tensor = filled();
    memcpy(actual[77], (float[]){NAN, INFINITY, -INFINITY, 3e38F, -3e38F}, 5 * sizeof(float));
    const struct mlpeek_bins bins = {.width = 2, .first = -4, .count = 8};
    int64_t wanted[8] = {0};
    for (int i = 0; i < COUNT; i++) {
        float value = actual[i / COLUMNS][i % COLUMNS];
        if (value >= -8 && value < 8)
            wanted[(int)(value + 8) / 2]++;
    }
    for (int isa = 0; use_isa(isa); isa++) {
        struct mlpeek_reader reader = own_memory(isa + 1);
        int64_t counts[8];
        ASSERT_OK(mlpeek_tensor_histogram(&tensor, &reader, &bins, counts));
        ck_assert_mem_eq(counts, wanted, sizeof counts);
    }
}

START_TEST(each_cell_keeps_what_most_needs_to_be_seen)
{
    struct mlpeek_tensor tensor = filled();
    actual[0][0] = INFINITY;
    actual[299][499] = -NAN;
    actual[0][500] = -INFINITY;
    actual[1][500] = 1e30F;
    actual[522][1030] = -11;
    const struct mlpeek_cells cells = {.columns = 500, .rows = 300};
    for (int isa = 0; use_isa(isa); isa++) {
        struct mlpeek_reader reader = own_memory(isa + 1);
        double extremes[6];
        ASSERT_OK(mlpeek_tensor_extremes(&tensor, &reader, &cells, extremes));
        ck_assert_double_nan(extremes[0]);
        const double others[] = {-INFINITY, 10, 10, 10, -11};
        for (int i = 0; i < 5; i++)
            ck_assert_double_eq(extremes[i + 1], others[i]);
    }
}

void add_compare_tests(TCase *tests)
{
    tcase_add_test(tests, a_comparison_finds_the_first_and_the_largest_across_tiles);
    tcase_add_test(tests, a_histogram_leaves_out_what_is_in_no_bin);
    tcase_add_test(tests, each_cell_keeps_what_most_needs_to_be_seen);
}
