/* Seeded random shapes, permutations and slices, against indexing one element at a time. */
#include "suites.h"

#include <math.h>

enum { POOL_BYTES = 8 << 20, MAX_COUNT = 1 << 21 };

static int64_t below(int64_t limit)
{
    return random_bits() % limit;
}

static struct mlpeek_axis random_slice(int64_t size, int64_t stride)
{
    struct mlpeek_axis axis = {0, 1, size, stride};
    if (below(2))
        return axis;
    axis.first = below(size);
    axis.step = (below(3) ? 1 + below(3) : 1 + below(300)) * (below(4) ? 1 : -1);
    int64_t room = axis.step > 0 ? size - 1 - axis.first : axis.first;
    axis.count = 1 + below(room / llabs(axis.step) + 1);
    return axis;
}

/* Rows may be padded, far enough at times to leave gaps that must not be read through. */
static struct mlpeek_tensor random_tensor(enum ggml_type type, const void *pool)
{
    struct mlpeek_tensor tensor = vector_of(type, pool, 0);
    int64_t block = tensor.format->block_size;
    int64_t stride = tensor.format->block_bytes;
    int64_t room = MAX_COUNT / block;
    tensor.rank = 1 + (int)below(5);
    for (int axis = 0; axis < tensor.rank; axis++) {
        int64_t size = 1 + below(below(3) ? 12 : 3000);
        size = size < room ? size : room;
        size = size * stride <= POOL_BYTES ? size : 1;
        tensor.axes[axis] = random_slice(axis ? size : size * block, stride);
        room /= size;
        stride = stride * size + (below(4) ? 0 : below(9000));
    }
    for (int axis = 1; axis < tensor.rank; axis++) {
        int other = below(3) ? axis : (int)below(axis);
        struct mlpeek_axis moved = tensor.axes[axis];
        tensor.axes[axis] = tensor.axes[other];
        tensor.axes[other] = moved;
        tensor.block_axis = tensor.block_axis == other ? axis : tensor.block_axis;
    }
    return tensor;
}

static float element_at(const struct mlpeek_tensor *tensor, const uint8_t *pool, int64_t position)
{
    static const uint8_t *decoded_block;
    static float values[MLPEEK_MAX_BLOCK_SIZE];
    int64_t within = 0;
    for (int i = 0; i < tensor->rank; i++) {
        struct mlpeek_axis axis = tensor->axes[i];
        int64_t index = axis.first + position % axis.count * axis.step;
        int64_t block = i == tensor->block_axis ? tensor->format->block_size : 1;
        pool += index / block * axis.stride;
        within += index % block;
        position /= axis.count;
    }
    if (pool != decoded_block)
        mlpeek_decode(tensor->format, tensor->grid, decoded_block = pool, 1, values);
    return values[within];
}

static void expect_stats(const struct mlpeek_tensor *tensor, const float *values, int64_t count)
{
    struct mlpeek_stats expected = {.first_nonfinite = -1, .min = NAN, .max = NAN};
    for (int64_t i = count - 1; i >= 0; i--) {
        expected.nan += isnan(values[i]) != 0;
        expected.posinf += values[i] == INFINITY;
        expected.neginf += values[i] == -INFINITY;
        expected.zeros += values[i] == 0;
        expected.first_nonfinite = isfinite(values[i]) ? expected.first_nonfinite : i;
        expected.min = isfinite(values[i]) ? fmin(expected.min, values[i]) : expected.min;
        expected.max = isfinite(values[i]) ? fmax(expected.max, values[i]) : expected.max;
    }
    const struct mlpeek_reader reader = own_memory(3);
    struct mlpeek_stats stats;
    ASSERT_OK(mlpeek_tensor_stats(tensor, &reader, &stats));
    ck_assert_int_eq(stats.count, count);
    ck_assert_int_eq(stats.nan, expected.nan);
    ck_assert_int_eq(stats.posinf, expected.posinf);
    ck_assert_int_eq(stats.neginf, expected.neginf);
    ck_assert_int_eq(stats.zeros, expected.zeros);
    ck_assert_int_eq(stats.first_nonfinite, expected.first_nonfinite);
    ck_assert(isnan(expected.min) ? isnan(stats.min) : stats.min == expected.min);
    ck_assert(isnan(expected.max) ? isnan(stats.max) : stats.max == expected.max);
}

START_TEST(any_selection_gives_the_elements_that_indexing_gives)
{
    static const enum ggml_type types[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_F8_E4M3,
                                           GGML_TYPE_Q4_0, GGML_TYPE_Q6_K};
    static uint8_t pool[POOL_BYTES];
    static float expected[MAX_COUNT];
    static float loaded[MAX_COUNT];
    const struct mlpeek_reader reader = own_memory(1);
    fill_bytes(pool, sizeof pool);
    for (int round = 0; round < 400; round++) {
        struct mlpeek_tensor tensor = random_tensor(types[_i], pool);
        int64_t count = 1;
        for (int axis = 0; axis < tensor.rank; axis++)
            count *= tensor.axes[axis].count;
        for (int64_t i = 0; i < count; i++)
            expected[i] = element_at(&tensor, pool, i);
        ASSERT_OK(mlpeek_tensor_load(&tensor, &reader, loaded));
        ck_assert_msg(same_floats(loaded, expected, (size_t)count), "round %d", round);
        expect_stats(&tensor, expected, count);
    }
}
END_TEST

START_TEST(contradictory_tensors_are_refused)
{
    const struct mlpeek_reader reader = own_memory(1);
    const struct mlpeek_tensor good = vector_of(GGML_TYPE_IQ2_S, NULL, 256);
    struct mlpeek_tensor bad[] = {good, good, good, good, good, good, good};
    bad[0].grid = NULL;
    bad[1].rank = MLPEEK_MAX_RANK + 1;
    bad[2].block_axis = 1;
    bad[3].axes[0].count = -1;
    bad[4].axes[0].step = -1;
    bad[5].axes[0].stride = INT64_MIN;
    bad[6].packing = (struct mlpeek_packing){.row_bytes = 82, .rows = 8, .interleave = 8};
    struct mlpeek_stats stats;
    for (size_t i = 0; i < sizeof bad / sizeof bad[0]; i++)
        ck_assert_int_eq(mlpeek_tensor_stats(&bad[i], &reader, &stats).code, MLPEEK_INVALID);
    ck_assert_int_eq(mlpeek_tensor_stats(&good, &reader, &stats).code, MLPEEK_UNREADABLE);
    struct mlpeek_tensor huge = vector_of(GGML_TYPE_F32, NULL, MLPEEK_MAX_ELEMENTS + 1);
    ck_assert_int_eq(mlpeek_tensor_stats(&huge, &reader, &stats).code, MLPEEK_TOO_LARGE);
}
END_TEST

START_TEST(outliers_come_with_their_box)
{
    float values[3][4] = {{0, 0, 0, 0}, {0, 0, 9, 0}, {0, NAN, 0, 0}};
    struct mlpeek_tensor tensor = vector_of(GGML_TYPE_F32, values, 4);
    tensor.axes[tensor.rank++] = (struct mlpeek_axis){0, 1, 3, sizeof values[0]};
    const struct mlpeek_reader reader = own_memory(1);
    struct mlpeek_outliers found;
    ASSERT_OK(mlpeek_tensor_outliers(&tensor, &reader, -1, 1, false, &found));
    ck_assert(found.count == 2 && found.first == 6);
    ck_assert(found.low[0] == 1 && found.high[0] == 2 && found.low[1] == 1 && found.high[1] == 2);
}
END_TEST

START_TEST(text_shows_the_edges_aligned)
{
    float values[3][5] = {{1e-9F, 2, 3, 4, -NAN}, {0}, {-1.5F, 0, 0, 0, INFINITY}};
    struct mlpeek_tensor tensor = vector_of(GGML_TYPE_F32, values, 5);
    tensor.axes[tensor.rank++] = (struct mlpeek_axis){0, 1, 3, sizeof values[0]};
    const struct mlpeek_reader reader = own_memory(1);
    const struct mlpeek_text_options options = {.edge_items = 1, .precision = 3, .rank = 2};
    char *text;
    ASSERT_OK(mlpeek_tensor_text(&tensor, &reader, &options, &text));
    ck_assert_str_eq(text, "[[1e-09, ...,   nan],\n ...,\n [ -1.5, ...,   inf]]");
    mlpeek_text_free(text);
}
END_TEST

void add_walk_tests(TCase *tests)
{
    tcase_add_loop_test(tests, any_selection_gives_the_elements_that_indexing_gives, 0, 5);
    tcase_add_test(tests, contradictory_tensors_are_refused);
    tcase_add_test(tests, outliers_come_with_their_box);
    tcase_add_test(tests, text_shows_the_edges_aligned);
}
