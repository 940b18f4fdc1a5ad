/* The statistics kernel for f32 values. It sums in double, where their products fit. */
#include "tensor/moments.h"
#include "simd.h"
#include "tensor/walk.h"

#include <stdbool.h>

#define STEP (2 * LANES)
/* The mean's square may be this many times the variance before digits are lost. */
#define MAX_CANCELLATION 256

struct sums {
    floats min[2];
    floats max[2];
    ints zeros[2];
    doubles values[4];
    doubles squares[4];
};

INLINE int32_t add_lanes(ints vector)
{
    int32_t total = 0;
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
        total += vector[lane];
    return total;
}

INLINE void add_step(struct sums *sums, const float *values, double pivot)
{
    UNROLLED_FOR (int i = 0; i < 2; i++) {
        floats vector = load_floats(values + i * LANES);
        sums->min[i] = lesser(vector, sums->min[i]);
        sums->max[i] = greater(vector, sums->max[i]);
        sums->zeros[i] = count_zeros(sums->zeros[i], vector);
    }
    UNROLLED_FOR (int i = 0; i < 4; i++) {
        doubles vector = load_as_doubles(values + i * LANES / 2);
        doubles deviation = vector - pivot;
        sums->values[i] += vector;
        sums->squares[i] += deviation * deviation;
    }
}

/*
 * Takes whole steps, of which `real` values are data and the rest are copies of the pivot.
 * Returns false, with nothing written, unless every value is finite.
 */
INLINE bool measure_finite(const float *values, int64_t count, int64_t real, float pivot,
                           struct moments *moments)
{
    floats first = splat(values[0]);
    struct sums sums = {.min = {first, first}, .max = {first, first}};
    for (int64_t i = 0; i < count; i += STEP)
        add_step(&sums, values + i, pivot);

    double sum =
        add_double_lanes(sums.values[0] + sums.values[1] + sums.values[2] + sums.values[3]);
    double squares =
        add_double_lanes(sums.squares[0] + sums.squares[1] + sums.squares[2] + sums.squares[3]);
    if (!isfinite(sum))
        return false;

    floats min_by_lane = lesser(sums.min[0], sums.min[1]);
    floats max_by_lane = greater(sums.max[0], sums.max[1]);
    float min = values[0];
    float max = values[0];
    int32_t zeros = add_lanes(sums.zeros[0] + sums.zeros[1]);
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
        min = min_by_lane[lane] < min ? min_by_lane[lane] : min;
        max = max_by_lane[lane] > max ? max_by_lane[lane] : max;
    }
    *moments = (struct moments){
        .finite = real,
        .zeros = pivot == 0 ? zeros - (count - real) : zeros,
        .min = min,
        .max = max,
        .sum = sum,
        .pivot = pivot,
    };
    set_spread(moments, sum - (double)count * pivot, squares);
    return true;
}

/*
 * Stands a finite element in for each NaN, Inf and missing tail value. Being the pivot, it
 * changes neither the extremes nor the deviations.
 */
static void measure_with_stand_ins(const float *values, int64_t count, struct moments *moments)
{
    int64_t first_finite = 0;
    while (first_finite < count && !isfinite(values[first_finite]))
        first_finite++;
    float pivot = first_finite < count ? values[first_finite] : 0;

    float patched[PIECE_ELEMENTS];
    int64_t padded = (count + STEP - 1) / STEP * STEP;
    memcpy(patched, values, (size_t)count * sizeof(float));
    for (int64_t i = count; i < padded; i++)
        patched[i] = pivot;

    ints nonfinite = {0};
    ints posinf = {0};
    ints neginf = {0};
    doubles sum = {0};
    for (int64_t i = 0; i < padded; i += LANES) {
        floats vector = load_floats(patched + i);
        ints bad = ((ints)vector & 0x7f800000) == 0x7f800000;
        nonfinite -= bad;
        posinf -= vector == INFINITY;
        neginf -= vector == -INFINITY;
        store_floats(patched + i, blend(bad, splat(pivot), vector));

        /* The sum is taken apart, since a large stand-in would swamp small values. */
        float real[LANES];
        store_floats(real, (floats)((ints)vector & ~bad & (lane_numbers() < (int32_t)(count - i))));
        sum += load_as_doubles(real) + load_as_doubles(real + LANES / 2);
    }

    *moments = NO_MOMENTS;
    if (first_finite < count)
        measure_finite(patched, padded, count - add_lanes(nonfinite), pivot, moments);
    moments->posinf = add_lanes(posinf);
    moments->neginf = add_lanes(neginf);
    moments->nan = add_lanes(nonfinite - posinf - neginf);
    moments->sum = add_double_lanes(sum);
}

void VARIANT(mlpeek_f32_moments)(const float *values, int64_t count, struct moments *moments)
{
    /* Most data is centred on zero, and a pivot of zero saves a subtraction. */
    if (count % STEP || !measure_finite(values, count, count, 0, moments))
        measure_with_stand_ins(values, count, moments);
    else if (moments->sum * moments->mean_offset > MAX_CANCELLATION * moments->spread)
        measure_finite(values, count, count, values[0], moments);
}
