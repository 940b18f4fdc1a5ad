#include "tensor/walk.h"
#include "codec/formats.h"
#include "internal.h"
#include "memory/job.h"

#include <assert.h>
#include <stdlib.h>

/* A chunk of f32 stays in the L2 cache. */
#define CHUNK_ELEMENTS 65536
/* Walking against the strides, a larger chunk makes for longer reads. */
#define CROSSWISE_CHUNK_ELEMENTS 1048576
/* Far beyond any address space, and far below overflow. */
#define MAX_REACH 0x1p56

static struct mlpeek_error check(const struct mlpeek_tensor *tensor, int64_t *elements)
{
    const struct mlpeek_format *format = tensor->format;
    const struct mlpeek_packing *packing = &tensor->packing;
    if (!format || tensor->rank < 0 || tensor->rank > MLPEEK_MAX_RANK ||
        (format->grid_bytes && !tensor->grid) ||
        (format->block_size > 1 && (tensor->block_axis < 0 || tensor->block_axis >= tensor->rank)))
        return FAILURE(MLPEEK_INVALID, 0);
    if (packing->rows && (!mlpeek_packing_known(format, packing->rows, packing->interleave) ||
                          packing->row_bytes <= 0 || packing->row_bytes > MLPEEK_MAX_ELEMENTS ||
                          packing->row_bytes % format->block_bytes))
        return FAILURE(MLPEEK_INVALID, 0);

    if (tensor->is_big_endian && format->block_size > 1)
        return FAILURE(MLPEEK_INVALID, 0);

    double product = 1;
    for (int i = 0; i < tensor->rank; i++) {
        const struct mlpeek_axis *axis = &tensor->axes[i];
        double last = (double)axis->first + (double)axis->step * ((double)axis->count - 1);
        double reach =
            (MAX((double)axis->first, last) + 1) * (__builtin_fabs((double)axis->stride) + 1);
        if (axis->count < 0 ||
            (axis->count > 0 && (axis->first < 0 || last < 0 || !axis->step || reach > MAX_REACH)))
            return FAILURE(MLPEEK_INVALID, 0);
        if (tensor->is_big_endian && axis->stride % format->block_bytes)
            return FAILURE(MLPEEK_INVALID, 0);
        product *= (double)axis->count;
    }
    if (product > (double)MLPEEK_MAX_ELEMENTS)
        return FAILURE(MLPEEK_TOO_LARGE, MLPEEK_MAX_ELEMENTS);
    *elements = (int64_t)product;
    return SUCCESS;
}

/* Keeps the axes that matter, with the slices of all but the block axis folded in. */
static void collect_dimensions(const struct mlpeek_tensor *tensor, struct box *box)
{
    *box = (struct box){.tensor = tensor, .address = tensor->address};
    for (int i = 0; i < tensor->rank; i++) {
        struct mlpeek_axis axis = tensor->axes[i];
        int shift =
            i == tensor->block_axis ? __builtin_ctz((unsigned)tensor->format->block_size) : 0;
        if (axis.count == 1)
            axis.step = 1;
        if (!shift) {
            box->address += (uint64_t)(axis.first * axis.stride);
            axis = (struct mlpeek_axis){0, 1, axis.count, axis.step * axis.stride};
        }
        if (shift || axis.count > 1)
            box->dimensions[box->rank++] =
                (struct dimension){axis.first, axis.step, axis.count, axis.stride, shift, 0};
    }
    if (box->rank == 0)
        box->dimensions[box->rank++] = (struct dimension){.step = 1, .count = 1};
}

static int64_t sort_key(const struct dimension *dimension)
{
    return dimension->block_shift ? -1 : llabs(dimension->stride);
}

/* Returns whether the dimensions were already sorted. */
static bool sort_by_stride(struct box *box)
{
    bool was_sorted = true;
    struct dimension *dimensions = box->dimensions;
    for (int i = 1; i < box->rank; i++) {
        for (int j = i; j > 0 && sort_key(&dimensions[j]) < sort_key(&dimensions[j - 1]); j--) {
            struct dimension moved = dimensions[j];
            dimensions[j] = dimensions[j - 1];
            dimensions[j - 1] = moved;
            was_sorted = false;
        }
    }
    return was_sorted;
}

/* Joins each dimension that carries on where the one before it ends. */
static void join_dimensions(struct box *box)
{
    int kept = 0;
    for (int i = 1; i < box->rank; i++) {
        struct dimension *inner = &box->dimensions[kept];
        const struct dimension *outer = &box->dimensions[i];
        if (!outer->block_shift && inner->step == 1 &&
            inner->count % (1 << inner->block_shift) == 0 &&
            inner->first % (1 << inner->block_shift) == 0 &&
            (inner->count >> inner->block_shift) * inner->stride == outer->stride)
            inner->count *= outer->count;
        else
            box->dimensions[++kept] = *outer;
    }
    box->rank = kept + 1;
}

struct mlpeek_error mlpeek_walk_init(const struct mlpeek_tensor *tensor, enum walk_order order,
                                     struct walk *walk)
{
    *walk = (struct walk){0};
    RETURN_IF_FAILED(check(tensor, &walk->elements));
    if (walk->elements == 0)
        return SUCCESS;

    struct box *box = &walk->whole;
    collect_dimensions(tensor, box);
    struct box sorted = *box;
    bool was_sorted = sort_by_stride(&sorted);
    if (order == WALK_BY_ADDRESS)
        *box = sorted;
    walk->in_order = was_sorted || order == WALK_IN_ORDER;
    join_dimensions(box);

    int64_t capacity =
        was_sorted || order == WALK_BY_ADDRESS ? CHUNK_ELEMENTS : CROSSWISE_CHUNK_ELEMENTS;
    const struct mlpeek_format *format = tensor->format;
    walk->is_encoded = order == WALK_BY_ADDRESS && box->rank == 1 && codec_of(format)->decode[0] &&
                       format->value_type == MLPEEK_F32 &&
                       mlpeek_dimension_is_dense(box->dimensions, format);
    if (walk->is_encoded)
        capacity =
            READ_BYTES / format->block_bytes * format->block_size / PIECE_ELEMENTS * PIECE_ELEMENTS;
    int64_t inner = 1;
    for (int i = 0; i < box->rank; i++) {
        box->dimensions[i].out_stride = inner;
        if (inner <= capacity)
            walk->cut = i;
        inner *= box->dimensions[i].count;
    }
    const struct dimension *cut = &box->dimensions[walk->cut];
    assert(cut->count > 0 && cut->out_stride > 0 && capacity / cut->out_stride > 0);
    walk->cut_count = MIN(capacity / cut->out_stride, cut->count);
    walk->chunks =
        divide_up(cut->count, walk->cut_count) * (walk->elements / cut->out_stride / cut->count);
    size_t values = walk->is_encoded ? 0 : (size_t)(walk->cut_count * cut->out_stride);
    walk->scratch_bytes =
        mlpeek_box_scratch_bytes(tensor) + values * mlpeek_value_bytes(format->value_type);
    return SUCCESS;
}

/* Finds a chunk's box, position and count. */
static struct box locate_chunk(const struct walk *walk, int64_t number, struct chunk *chunk)
{
    struct box box = walk->whole;
    *chunk = (struct chunk){0};
    for (int i = walk->cut; i < box.rank; i++) {
        struct dimension *dimension = &box.dimensions[i];
        int64_t count = i == walk->cut ? walk->cut_count : 1;
        int64_t pieces = divide_up(dimension->count, count);
        int64_t first = number % pieces * count;
        narrow(dimension, first, MIN(count, dimension->count - first));
        chunk->position += first * dimension->out_stride;
        number /= pieces;
    }
    chunk->count = box.dimensions[walk->cut].count * box.dimensions[walk->cut].out_stride;
    return box;
}

struct mlpeek_error mlpeek_walk_load(const struct walk *walk, const struct mlpeek_reader *reader,
                                     int64_t number, void *scratch, struct chunk *chunk)
{
    struct box box = locate_chunk(walk, number, chunk);
    if (walk->is_encoded) {
        chunk->values = scratch;
        return mlpeek_box_read(&box, reader, scratch);
    }
    void *values = (char *)scratch + mlpeek_box_scratch_bytes(box.tensor);
    chunk->values = values;
    return mlpeek_box_load(&box, reader, scratch, values);
}

const void *mlpeek_walk_piece(const struct walk *walk, const struct chunk *chunk, int64_t first,
                              float room[PIECE_ELEMENTS])
{
    const struct mlpeek_tensor *tensor = walk->whole.tensor;
    const struct mlpeek_format *format = tensor->format;
    const char *start = chunk->values;
    if (!walk->is_encoded)
        return start + (size_t)first * mlpeek_value_bytes(format->value_type);
    int shift = __builtin_ctz((unsigned)format->block_size);
    mlpeek_decode(format, tensor->grid, start + (first >> shift) * format->block_bytes,
                  (size_t)MIN(chunk->count - first, PIECE_ELEMENTS) >> shift, room);
    return room;
}

struct visit {
    struct walk walk;
    int64_t position;
    chunk_visitor *visitor;
    void *state;
    bool stop;
};

static struct mlpeek_error visit_chunk(void *state, const struct mlpeek_reader *reader,
                                       int64_t task, void *scratch, void *result)
{
    (void)result;
    struct visit *visit = state;
    struct chunk chunk;
    locate_chunk(&visit->walk, task, &chunk);
    if (chunk.position + chunk.count <= visit->position)
        return SUCCESS;
    RETURN_IF_FAILED(mlpeek_walk_load(&visit->walk, reader, task, scratch, &chunk));
    return visit->visitor(visit->state, &chunk, &visit->stop);
}

static bool visit_goes_on(void *state, int64_t task, const void *result)
{
    (void)task;
    (void)result;
    return !((const struct visit *)state)->stop;
}

struct mlpeek_error mlpeek_walk_in_order(const struct mlpeek_tensor *tensor,
                                         const struct mlpeek_reader *reader, int64_t position,
                                         chunk_visitor *visitor, void *state)
{
    struct visit visit = {.position = position, .visitor = visitor, .state = state};
    RETURN_IF_FAILED(mlpeek_walk_init(tensor, WALK_IN_ORDER, &visit.walk));
    const struct job job = {
        .tasks = visit.walk.chunks,
        .scratch_bytes = visit.walk.scratch_bytes,
        .serial = true,
        .state = &visit,
        .run = visit_chunk,
        .merge = visit_goes_on,
    };
    return mlpeek_job_run(&job, reader);
}
