/* Tells whether a quantized tensor is finite from its scales, at the speed of reading it. */
#include "codec/formats.h"
#include "internal.h"
#include "memory/job.h"
#include "tensor/walk.h"

#include <string.h>

/* A unit is a block or, in a repacked weight, a group: that starts with all its rows' scales. */
struct screen {
    struct scale_check scales;
    uint64_t address;
    int64_t units;
    int64_t unit_bytes;
    int64_t units_a_task;
    bool suspect;
};

/* Inlined so that a constant stride can be vectorized. */
static inline int16_t highest_scale(const char *bytes, int64_t count, int64_t stride, uint16_t mask)
{
    int16_t highest = 0;
    for (int64_t i = 0; i < count; i++) {
        int16_t bits;
        memcpy(&bits, bytes + i * stride, sizeof bits);
        bits = (int16_t)(bits & mask);
        highest = (int16_t)MAX(highest, bits);
    }
    return highest;
}

static struct mlpeek_error screen_task(void *state, const struct mlpeek_reader *reader,
                                       int64_t task, void *scratch, void *result)
{
    const struct screen screen = *(const struct screen *)state;
    int64_t first = task * screen.units_a_task;
    int64_t units = MIN(screen.units - first, screen.units_a_task);
    RETURN_IF_FAILED(mlpeek_read(reader, screen.address + (uint64_t)(first * screen.unit_bytes),
                                 (size_t)(units * screen.unit_bytes), scratch));
    bool *suspect = result;
    *suspect = false;
    for (int64_t scale = 0; scale < screen.scales.count; scale++) {
        const char *bytes =
            (const char *)scratch + screen.scales.offset + scale * screen.scales.width;
        int16_t highest = screen.unit_bytes == 2
                              ? highest_scale(bytes, units, 2, screen.scales.mask)
                              : highest_scale(bytes, units, screen.unit_bytes, screen.scales.mask);
        *suspect |= highest >= screen.scales.limit;
    }
    return SUCCESS;
}

static bool note_suspect(void *state, int64_t task, const void *result)
{
    (void)task;
    struct screen *screen = state;
    screen->suspect = *(const bool *)result;
    return !screen->suspect;
}

/* False if the scales cannot vouch for this tensor. */
static bool plan_screen(const struct walk *walk, struct screen *screen)
{
    const struct mlpeek_tensor *tensor = walk->whole.tensor;
    const struct dimension *run = &walk->whole.dimensions[0];
    if (walk->whole.rank != 1 || tensor->is_big_endian || !codec_of(tensor->format)->scales.count ||
        !mlpeek_dimension_is_dense(run, tensor->format))
        return false;
    *screen = (struct screen){
        .scales = codec_of(tensor->format)->scales,
        .address = walk->whole.address + (uint64_t)offset_along(run, 0),
        .units = run->count / tensor->format->block_size,
        .unit_bytes = tensor->format->block_bytes,
    };
    const struct mlpeek_packing *packing = &tensor->packing;
    if (packing->rows) {
        uint64_t band_bytes = (uint64_t)(packing->rows * packing->row_bytes);
        if ((screen->address - packing->address) % band_bytes ||
            (uint64_t)(screen->units * screen->unit_bytes) % band_bytes)
            return false;
        screen->scales.offset = 0;
        screen->scales.count = (uint16_t)(screen->scales.count * packing->rows);
        screen->units /= packing->rows;
        screen->unit_bytes *= packing->rows;
    }
    screen->units_a_task = READ_BYTES / screen->unit_bytes;
    return true;
}

struct mlpeek_error mlpeek_tensor_is_finite(const struct mlpeek_tensor *tensor,
                                            const struct mlpeek_reader *reader, bool *finite)
{
    struct walk walk;
    struct screen screen;
    RETURN_IF_FAILED(mlpeek_walk_init(tensor, WALK_BY_ADDRESS, &walk));
    *finite = true;
    if (is_integer(tensor->format->value_type))
        return SUCCESS;
    if (plan_screen(&walk, &screen)) {
        const struct job job = {
            .tasks = divide_up(screen.units, screen.units_a_task),
            .scratch_bytes = READ_BYTES,
            .result_bytes = sizeof(bool),
            .state = &screen,
            .run = screen_task,
            .merge = note_suspect,
        };
        RETURN_IF_FAILED(mlpeek_job_run(&job, reader));
        if (!screen.suspect)
            return SUCCESS;
    }
    struct mlpeek_stats stats;
    RETURN_IF_FAILED(mlpeek_tensor_stats(tensor, reader, &stats));
    *finite = stats.nan + stats.posinf + stats.neginf == 0;
    return SUCCESS;
}
