#include "internal.h"
#include "memory/job.h"
#include "picture/kernels.h"
#include "tensor/walk.h"

#include <math.h>
#include <string.h>

#define MAX_FIRST_BIN (INT64_C(1) << 50)

struct histogram {
    struct walk walk;
    struct mlpeek_bins bins;
    int64_t *counts;
};

static struct mlpeek_error count_chunk(void *state, const struct mlpeek_reader *reader,
                                       int64_t task, void *scratch, void *result)
{
    static tally_kernel *const kernels[] = {ISA_VARIANTS(mlpeek_tally)};
    const struct histogram *histogram = state;
    const struct walk *walk = &histogram->walk;
    enum mlpeek_value_type type = walk->whole.tensor->format->value_type;
    struct chunk chunk;
    RETURN_IF_FAILED(mlpeek_walk_load(walk, reader, task, scratch, &chunk));

    struct tallies tallies = {0};
    struct widened wide;
    _Alignas(64) float room[PIECE_ELEMENTS];
    const void *piece = NULL;
    for (int64_t first = 0; first < chunk.count; first += WIDE_ELEMENTS) {
        if (first % PIECE_ELEMENTS == 0)
            piece = mlpeek_walk_piece(walk, &chunk, first, room);
        int64_t count = MIN(chunk.count - first, WIDE_ELEMENTS);
        widen(type, piece, first % PIECE_ELEMENTS, count, &wide);
        kernels[mlpeek_isa_index](&wide, count, &histogram->bins, &tallies);
    }
    uint32_t *counts = result;
    for (int64_t bin = 0; bin < histogram->bins.count; bin++) {
        counts[bin] = 0;
        for (int turn = 0; turn < TALLIES; turn++)
            counts[bin] += tallies.counts[turn][bin];
    }
    return SUCCESS;
}

static bool add_counts(void *state, int64_t task, const void *result)
{
    (void)task;
    const struct histogram *histogram = state;
    for (int64_t bin = 0; bin < histogram->bins.count; bin++)
        histogram->counts[bin] += ((const uint32_t *)result)[bin];
    return true;
}

struct mlpeek_error mlpeek_tensor_histogram(const struct mlpeek_tensor *tensor,
                                            const struct mlpeek_reader *reader,
                                            const struct mlpeek_bins *bins, int64_t *counts)
{
    if (bins->count < 1 || bins->count > MLPEEK_MAX_BINS || !isnormal(bins->width) ||
        bins->width < 0 || bins->first <= -MAX_FIRST_BIN || bins->first >= MAX_FIRST_BIN)
        return FAILURE(MLPEEK_INVALID, 0);
    struct histogram histogram = {.bins = *bins, .counts = counts};
    RETURN_IF_FAILED(mlpeek_walk_init(tensor, WALK_BY_ADDRESS, &histogram.walk));
    memset(counts, 0, (size_t)bins->count * sizeof *counts);
    const struct job job = {
        .tasks = histogram.walk.chunks,
        .scratch_bytes = histogram.walk.scratch_bytes,
        .result_bytes = (size_t)bins->count * sizeof(uint32_t),
        .state = &histogram,
        .run = count_chunk,
        .merge = add_counts,
    };
    return mlpeek_job_run(&job, reader);
}
