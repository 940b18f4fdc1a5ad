#include "tensor/box.h"
#include "codec/formats.h"
#include "internal.h"
#include "tensor/packed.h"

#include <stdlib.h>
#include <string.h>

/* Reading through a gap is cheaper than another read. One under a page cannot hide a hole. */
#define MAX_GAP 4095
#define BATCH MLPEEK_MAX_BLOCK_SIZE

bool mlpeek_dimension_is_dense(const struct dimension *dimension,
                               const struct mlpeek_format *format)
{
    return dimension->step == 1 && dimension->stride == format->block_bytes &&
           1 << dimension->block_shift == format->block_size &&
           (dimension->first | dimension->count) % format->block_size == 0;
}

size_t mlpeek_box_scratch_bytes(const struct mlpeek_tensor *tensor)
{
    return tensor->packing.rows ? 2 * READ_BYTES : READ_BYTES;
}

static inline void copy_each(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                             int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

/* Each size gets its own loop, in which the copy is a single move. */
static void copy_strided(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                         int64_t count, int64_t size)
{
    if (size == 1)
        copy_each(to, to_stride, from, from_stride, count, 1);
    else if (size == 2)
        copy_each(to, to_stride, from, from_stride, count, 2);
    else if (size == 4)
        copy_each(to, to_stride, from, from_stride, count, 4);
    else if (size == 8)
        copy_each(to, to_stride, from, from_stride, count, 8);
    else
        copy_each(to, to_stride, from, from_stride, count, sizeof(long double));
}

/* Decodes along one dimension. `bytes` is the block of index 0. */
static void decode_run(const struct mlpeek_tensor *tensor, const struct dimension *run,
                       const char *bytes, char *values)
{
    const struct mlpeek_format *format = tensor->format;
    if (run->out_stride == 1 && mlpeek_dimension_is_dense(run, format)) {
        mlpeek_decode(format, tensor->grid, bytes, (size_t)run->count >> run->block_shift, values);
        return;
    }
    int64_t size = (int64_t)mlpeek_value_bytes(format->value_type);
    long double gathered[BATCH];
    double decoded[BATCH];
    for (int64_t index = 0, taken; index < run->count; index += taken) {
        const char *source = bytes + (offset_along(run, index) - offset_along(run, 0));
        int64_t within = 0;
        int64_t step = 1;
        if (format->block_size == 1) {
            taken = MIN(run->count - index, BATCH);
            copy_strided(gathered, format->block_bytes, source, run->step * run->stride, taken,
                         format->block_bytes);
            mlpeek_decode(format, NULL, gathered, (size_t)taken, decoded);
        } else {
            step = run->step;
            within = (run->first + index * step) % format->block_size;
            taken = (step > 0 ? format->block_size - 1 - within : within) / llabs(step) + 1;
            taken = MIN(run->count - index, taken);
            mlpeek_decode(format, tensor->grid, source, 1, decoded);
        }
        copy_strided(values + index * run->out_stride * size, run->out_stride * size,
                     (const char *)decoded + within * size, step * size, taken, size);
    }
}

/* Decodes dimensions 0 to `level` of the box, in runs along `run`. */
static void decode_box(const struct box *box, int run, int level, const char *bytes, char *values)
{
    if (level < 0) {
        decode_run(box->tensor, &box->dimensions[run], bytes, values);
        return;
    }
    const struct dimension *dimension = &box->dimensions[level];
    int64_t size = (int64_t)mlpeek_value_bytes(box->tensor->format->value_type);
    for (int64_t i = 0; i < (level == run ? 1 : dimension->count); i++)
        decode_box(box, run, level - 1, bytes + i * dimension->step * dimension->stride,
                   values + i * dimension->out_stride * size);
}

/* How a box lies in memory. */
struct footprint {
    uint64_t origin; /* of the first element's block */
    uint64_t start;
    int64_t size;
    bool has_wide_gap;
    int widest; /* the dimension with the longest steps */
    int run;    /* the dimension to decode along */
};

static struct footprint measure(const struct box *box)
{
    struct footprint footprint = {.origin = box->address, .size = box->tensor->format->block_bytes};
    int64_t pitches[MLPEEK_MAX_RANK];
    int64_t reaches[MLPEEK_MAX_RANK];
    int64_t backwards = 0;
    for (int i = 0; i < box->rank; i++) {
        const struct dimension *dimension = &box->dimensions[i];
        int64_t reach = offset_along(dimension, dimension->count - 1) - offset_along(dimension, 0);
        int64_t blocks_a_step = divide_up(llabs(dimension->step), 1 << dimension->block_shift);
        footprint.origin += (uint64_t)offset_along(dimension, 0);
        backwards += MIN(reach, 0);
        reaches[i] = llabs(reach);
        pitches[i] = reach ? blocks_a_step * llabs(dimension->stride) : 0;
        footprint.size += reaches[i];
        if (pitches[i] > pitches[footprint.widest])
            footprint.widest = i;
        const struct dimension *run = &box->dimensions[footprint.run];
        if (dimension->block_shift || (!run->block_shift && run->count < MIN(dimension->count, 16)))
            footprint.run = i;
    }
    for (int i = 0; i < box->rank; i++) {
        int64_t inner = box->tensor->format->block_bytes;
        for (int j = 0; j < box->rank; j++)
            inner += pitches[j] < pitches[i] ? reaches[j] : 0;
        footprint.has_wide_gap |= pitches[i] - inner > MAX_GAP;
    }
    footprint.start = footprint.origin + (uint64_t)backwards;
    return footprint;
}

static void reverse_each(uint8_t *bytes, size_t size, size_t width)
{
    for (uint8_t *item = bytes; item < bytes + size; item += width) {
        for (size_t low = 0, high = width - 1; low < high; low++, high--) {
            uint8_t moved = item[low];
            item[low] = item[high];
            item[high] = moved;
        }
    }
}

static struct mlpeek_error read_footprint(const struct mlpeek_tensor *tensor,
                                          struct footprint footprint,
                                          const struct mlpeek_reader *reader, uint8_t *scratch)
{
    size_t size = (size_t)footprint.size;
    if (tensor->packing.rows)
        return mlpeek_read_packed(tensor, reader, footprint.start, size, scratch + READ_BYTES,
                                  scratch);
    RETURN_IF_FAILED(mlpeek_read(reader, footprint.start, size, scratch));
    if (tensor->is_big_endian)
        reverse_each(scratch, size, (size_t)tensor->format->block_bytes);
    return SUCCESS;
}

struct mlpeek_error mlpeek_box_read(const struct box *box, const struct mlpeek_reader *reader,
                                    void *scratch)
{
    return read_footprint(box->tensor, measure(box), reader, scratch);
}

struct mlpeek_error mlpeek_box_load(const struct box *box, const struct mlpeek_reader *reader,
                                    void *scratch, void *values)
{
    const struct mlpeek_tensor *tensor = box->tensor;
    const struct footprint footprint = measure(box);
    size_t size = (size_t)footprint.size;

    if (size > READ_BYTES || footprint.has_wide_gap) {
        const struct dimension *whole = &box->dimensions[footprint.widest];
        int64_t middle = whole->count / 2;
        if (middle > MLPEEK_MAX_BLOCK_SIZE)
            middle -= middle % MLPEEK_MAX_BLOCK_SIZE;
        struct box half = *box;
        narrow(&half.dimensions[footprint.widest], 0, middle);
        RETURN_IF_FAILED(mlpeek_box_load(&half, reader, scratch, values));
        narrow(&half.dimensions[footprint.widest], middle, whole->count - middle);
        int64_t value_bytes = (int64_t)mlpeek_value_bytes(tensor->format->value_type);
        return mlpeek_box_load(&half, reader, scratch,
                               (char *)values + middle * whole->out_stride * value_bytes);
    }

    const struct dimension *inner = &box->dimensions[0];
    if (box->rank == 1 && !codec_of(tensor->format)->decode[0] &&
        mlpeek_dimension_is_dense(inner, tensor->format))
        return read_footprint(tensor, footprint, reader, values);

    RETURN_IF_FAILED(read_footprint(tensor, footprint, reader, scratch));
    decode_box(box, footprint.run, box->rank - 1,
               (const char *)scratch + (footprint.origin - footprint.start), values);
    return SUCCESS;
}
