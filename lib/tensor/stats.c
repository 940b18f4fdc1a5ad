#include "internal.h"
#include "memory/job.h"
#include "tensor/moments.h"
#include "tensor/outliers.h"
#include "tensor/walk.h"

#include <float.h>

/* Chan's update, with the two means compared by way of their pivots. */
static void merge_moments(struct moments *total, const struct moments *part)
{
    if (total->finite == 0)
        total->pivot = part->pivot;
    if (part->finite > 0) {
        long double share = (long double)part->finite / (long double)(total->finite + part->finite);
        long double gap = (part->pivot - total->pivot) + (part->mean_offset - total->mean_offset);
        total->mean_offset += gap * share;
        total->spread += part->spread + gap * gap * share * (long double)total->finite;
    }
    total->sum += part->sum;
    total->min = MIN(total->min, part->min);
    total->max = MAX(total->max, part->max);
    total->finite += part->finite;
    total->nan += part->nan;
    total->posinf += part->posinf;
    total->neginf += part->neginf;
    total->zeros += part->zeros;
}

/* For the types that f32 cannot hold. Inlined so that `type` is a constant. */
static inline __attribute__((always_inline)) struct moments
measure_wide(enum mlpeek_value_type type, const void *values, int64_t count)
{
    struct moments moments = NO_MOMENTS;
    long double deviations = 0;
    long double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        /* The x87 unit is very slow on NaN and Inf, so they are told apart as doubles. */
        double real = type == MLPEEK_F64 ? ((const double *)values)[i] : 0;
        if (!isfinite(real)) {
            moments.nan += isnan(real) != 0;
            moments.posinf += real > 0;
            moments.neginf += real < 0;
            continue;
        }
        long double value = value_at(type, values, i);
        if (moments.finite++ == 0)
            moments.pivot = value;
        long double deviation = value - moments.pivot;
        moments.zeros += value == 0;
        moments.min = MIN(moments.min, value);
        moments.max = MAX(moments.max, value);
        moments.sum += value;
        deviations += deviation;
        squares += deviation * deviation;
    }
    set_spread(&moments, deviations, squares);
    return moments;
}

static struct moments measure_piece(enum mlpeek_value_type type, const void *values, int64_t count)
{
    static moments_kernel *const kernels[] = {ISA_VARIANTS(mlpeek_f32_moments)};
    float widened[PIECE_ELEMENTS];
    switch (type) {
    case MLPEEK_F64:
        return measure_wide(MLPEEK_F64, values, count);
    case MLPEEK_I64:
        return measure_wide(MLPEEK_I64, values, count);
    case MLPEEK_I32:
        return measure_wide(MLPEEK_I32, values, count);
    case MLPEEK_U64:
        return measure_wide(MLPEEK_U64, values, count);
    case MLPEEK_U32:
        return measure_wide(MLPEEK_U32, values, count);
    case MLPEEK_U16:
    case MLPEEK_U8:
        for (int64_t i = 0; i < count; i++)
            widened[i] = type == MLPEEK_U8 ? (float)((const uint8_t *)values)[i]
                                           : (float)((const uint16_t *)values)[i];
        values = widened;
        break;
    case MLPEEK_I16:
    case MLPEEK_I8:
        for (int64_t i = 0; i < count; i++)
            widened[i] = type == MLPEEK_I8 ? (float)((const int8_t *)values)[i]
                                           : (float)((const int16_t *)values)[i];
        values = widened;
        break;
    case MLPEEK_F32:
        break;
    }
    struct moments moments;
    kernels[mlpeek_isa_index](values, count, &moments);
    return moments;
}

struct survey {
    struct walk walk;
    struct moments total;
    int64_t finite_until; /* a position in the walk */
};

static struct mlpeek_error measure_chunk(void *state, const struct mlpeek_reader *reader,
                                         int64_t task, void *scratch, void *result)
{
    const struct walk *walk = &((const struct survey *)state)->walk;
    enum mlpeek_value_type type = walk->whole.tensor->format->value_type;
    struct chunk chunk;
    RETURN_IF_FAILED(mlpeek_walk_load(walk, reader, task, scratch, &chunk));

    struct moments total = NO_MOMENTS;
    _Alignas(64) float room[PIECE_ELEMENTS];
    for (int64_t first = 0; first < chunk.count; first += PIECE_ELEMENTS) {
        struct moments piece = measure_piece(type, mlpeek_walk_piece(walk, &chunk, first, room),
                                             MIN(chunk.count - first, PIECE_ELEMENTS));
        merge_moments(&total, &piece);
    }
    *(struct moments *)result = total;
    return SUCCESS;
}

static bool merge_chunk(void *state, int64_t task, const void *result)
{
    (void)task;
    struct survey *survey = state;
    struct moments *total = &survey->total;
    merge_moments(total, result);
    if (total->nan + total->posinf + total->neginf == 0)
        survey->finite_until = total->finite;
    return true;
}

static int64_t wrapped(long double integer)
{
    return (int64_t)(integer < 0x1p63L ? integer : integer - 0x1p64L);
}

static struct mlpeek_stats summarize(const struct moments *moments, enum mlpeek_value_type type)
{
    struct mlpeek_stats stats = {
        .count = moments->finite + moments->nan + moments->posinf + moments->neginf,
        .nan = moments->nan,
        .posinf = moments->posinf,
        .neginf = moments->neginf,
        .zeros = moments->zeros,
        .first_nonfinite = -1,
        .min = NAN,
        .max = NAN,
        .mean = NAN,
        .std = NAN,
    };
    if (moments->finite == 0)
        return stats;
    long double count = (long double)moments->finite;
    stats.min = (double)moments->min;
    stats.max = (double)moments->max;
    stats.sum = (double)moments->sum;
    stats.mean = (double)(moments->sum / count);
    stats.std = (double)sqrtl(MAX(moments->spread, 0) / count);
    if (is_integer(type)) {
        stats.integer_min = wrapped(moments->min);
        stats.integer_max = wrapped(moments->max);
    }
    return stats;
}

struct mlpeek_error mlpeek_tensor_stats(const struct mlpeek_tensor *tensor,
                                        const struct mlpeek_reader *reader,
                                        struct mlpeek_stats *stats)
{
    struct survey survey = {.total = NO_MOMENTS};
    RETURN_IF_FAILED(mlpeek_walk_init(tensor, WALK_BY_ADDRESS, &survey.walk));
    const struct job job = {
        .tasks = survey.walk.chunks,
        .scratch_bytes = survey.walk.scratch_bytes,
        .result_bytes = sizeof(struct moments),
        .state = &survey,
        .run = measure_chunk,
        .merge = merge_chunk,
    };
    RETURN_IF_FAILED(mlpeek_job_run(&job, reader));
    *stats = summarize(&survey.total, tensor->format->value_type);
    if (survey.total.finite == stats->count)
        return SUCCESS;

    const struct outlier_search search = {
        .min = -DBL_MAX,
        .max = DBL_MAX,
        .first_only = true,
        .position = survey.walk.in_order ? survey.finite_until : 0,
    };
    struct mlpeek_outliers outliers;
    RETURN_IF_FAILED(mlpeek_find_outliers(tensor, reader, search, &outliers));
    stats->first_nonfinite = outliers.first;
    return SUCCESS;
}
