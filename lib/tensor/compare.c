#include "internal.h"
#include "memory/job.h"
#include "tensor/gap.h"
#include "tensor/tiles.h"
#include "tensor/walk.h"

#include <math.h>

/* A sum of squares under this may have lost some of them to underflow. */
#define LEAST_SAFE_SUM 0x1p-900

struct comparison {
    const struct mlpeek_tensor *actual;
    const struct mlpeek_tensor *expected;
    const struct mlpeek_reader *actual_reader;
    const struct mlpeek_reader *expected_reader;
    struct mlpeek_tolerance tolerance;
    struct tiling tiling;
    struct gap total;
};

struct values {
    enum mlpeek_value_type type;
    const void *start;
};

/* `offset` is added to the part's positions. */
static inline void merge_gap(struct gap *total, const struct gap *part, int64_t offset)
{
    if (part->mismatches)
        total->first_mismatch = MIN(total->first_mismatch, part->first_mismatch + offset);
    if (part->max_abs > total->max_abs)
        total->max_abs_at = NOWHERE;
    if (part->max_abs > 0 && part->max_abs >= total->max_abs) {
        total->max_abs_at = MIN(total->max_abs_at, part->max_abs_at + offset);
        total->max_abs = part->max_abs;
    }
    total->expected_absmax = MAX(total->expected_absmax, part->expected_absmax);
    total->mismatches += part->mismatches;
    total->nonfinite += part->nonfinite;
    total->disagreements += part->disagreements;
    total->error_squares += part->error_squares;
    total->actual_squares += part->actual_squares;
    total->expected_squares += part->expected_squares;
    total->products += part->products;
}

static struct gap gap_of_pair(long double a, long double e, struct mlpeek_tolerance tolerance)
{
    if (!isfinite(a) || !isfinite(e)) {
        bool disagrees = a != e && !(isnan(a) && isnan(e));
        return (struct gap){.nonfinite = 1, .mismatches = disagrees, .disagreements = disagrees};
    }
    long double error = fabsl(a - e);
    return (struct gap){
        .mismatches = error > tolerance.absolute + tolerance.relative * fabsl(e),
        .max_abs = error,
        .expected_absmax = fabsl(e),
        .error_squares = error * error,
        .actual_squares = a * a,
        .expected_squares = e * e,
        .products = a * e,
    };
}

/* Whether doubles held these values and their squares, going by the sum of the latter. */
static bool fits_double(enum mlpeek_value_type type, long double squares)
{
    if (type == MLPEEK_I64 || type == MLPEEK_U64)
        return squares < 0x1p106;
    return type != MLPEEK_F64 || (squares >= LEAST_SAFE_SUM && squares <= 1 / LEAST_SAFE_SUM);
}

static struct gap gap_of_piece(struct values actual, struct values expected, int64_t first,
                               int64_t count, struct mlpeek_tolerance tolerance)
{
    static gap_kernel *const kernels[] = {ISA_VARIANTS(mlpeek_gap)};
    struct widened wide[2];
    widen(actual.type, actual.start, first, count, &wide[0]);
    widen(expected.type, expected.start, first, count, &wide[1]);
    struct gap gap;
    kernels[mlpeek_isa_index](&wide[0], &wide[1], count, tolerance, &gap);
    if (fits_double(actual.type, gap.actual_squares) &&
        fits_double(expected.type, gap.expected_squares) &&
        (gap.max_abs == 0 || gap.error_squares >= LEAST_SAFE_SUM))
        return gap;

    gap = NO_GAP;
    for (int64_t i = 0; i < count; i++) {
        struct gap pair =
            gap_of_pair(value_at(actual.type, actual.start, first + i),
                        value_at(expected.type, expected.start, first + i), tolerance);
        merge_gap(&gap, &pair, i);
    }
    return gap;
}

static struct mlpeek_error compare_tile(void *state, const struct mlpeek_reader *reader,
                                        int64_t task, void *scratch, void *result)
{
    const struct comparison *comparison = state;
    const struct tiling *tiling = &comparison->tiling;
    /* A job hands out the caller's own reader only where the debugger may be asked to read. */
    struct mlpeek_reader other_reader = *comparison->expected_reader;
    if (reader != comparison->actual_reader)
        other_reader.read = NULL;

    const struct tile tile = mlpeek_tile_at(tiling, task);
    struct values actual = {.type = comparison->actual->format->value_type};
    struct values expected = {.type = comparison->expected->format->value_type};
    void *other_scratch = (char *)scratch + mlpeek_tile_scratch_bytes(tiling, comparison->actual);
    RETURN_IF_FAILED(mlpeek_tile_load(&tile, comparison->actual, reader, scratch, &actual.start));
    RETURN_IF_FAILED(mlpeek_tile_load(&tile, comparison->expected, &other_reader, other_scratch,
                                      &expected.start));

    struct gap total = NO_GAP;
    for (int64_t first = 0; first < tile.elements; first += WIDE_ELEMENTS) {
        int64_t count = MIN(tile.elements - first, WIDE_ELEMENTS);
        struct gap piece = gap_of_piece(actual, expected, first, count, comparison->tolerance);
        merge_gap(&total, &piece, first);
    }
    if (total.mismatches)
        total.first_mismatch = mlpeek_tile_position(tiling, &tile, total.first_mismatch);
    if (total.max_abs > 0)
        total.max_abs_at = mlpeek_tile_position(tiling, &tile, total.max_abs_at);
    *(struct gap *)result = total;
    return SUCCESS;
}

static bool merge_tile(void *state, int64_t task, const void *result)
{
    (void)task;
    merge_gap(&((struct comparison *)state)->total, result, 0);
    return true;
}

static struct mlpeek_difference summarize(const struct gap *gap, int64_t count)
{
    int64_t finite = count - gap->nonfinite;
    long double norms = sqrtl(gap->actual_squares * gap->expected_squares);
    return (struct mlpeek_difference){
        .count = count,
        .mismatches = gap->mismatches,
        .nonfinite_disagreements = gap->disagreements,
        .finite = finite,
        .first_mismatch = gap->mismatches ? gap->first_mismatch : -1,
        .max_abs_at = gap->max_abs > 0 ? gap->max_abs_at : -1,
        .max_abs = (double)gap->max_abs,
        .nmse = gap->max_abs > 0 ? (double)(gap->error_squares / gap->expected_squares) : 0,
        .cosine = norms > 0 ? (double)fmaxl(-1, fminl(gap->products / norms, 1)) : NAN,
        .expected_rms = finite ? (double)sqrtl(gap->expected_squares / (long double)finite) : 0,
        .expected_absmax = (double)gap->expected_absmax,
    };
}

struct mlpeek_error mlpeek_tensor_compare(const struct mlpeek_tensor *actual,
                                          const struct mlpeek_reader *actual_reader,
                                          const struct mlpeek_tensor *expected,
                                          const struct mlpeek_reader *expected_reader,
                                          const struct mlpeek_tolerance *tolerance,
                                          struct mlpeek_difference *difference)
{
    if (!(tolerance->absolute >= 0 && tolerance->relative >= 0))
        return FAILURE(MLPEEK_INVALID, 0);
    struct comparison comparison = {
        .actual = actual,
        .expected = expected,
        .actual_reader = actual_reader,
        .expected_reader = expected_reader,
        .tolerance = *tolerance,
        .total = NO_GAP,
    };
    RETURN_IF_FAILED(mlpeek_tiling_init(actual, expected, &comparison.tiling));
    const struct job job = {
        .tasks = comparison.tiling.tiles,
        .scratch_bytes = mlpeek_tile_scratch_bytes(&comparison.tiling, actual) +
                         mlpeek_tile_scratch_bytes(&comparison.tiling, expected),
        .result_bytes = sizeof(struct gap),
        .serial = expected_reader->pid <= 0 && expected_reader->extent_count == 0,
        .state = &comparison,
        .run = compare_tile,
        .merge = merge_tile,
    };
    RETURN_IF_FAILED(mlpeek_job_run(&job, actual_reader));
    *difference = summarize(&comparison.total, comparison.tiling.elements);
    return SUCCESS;
}
