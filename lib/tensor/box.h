/* A box is a rectangular piece of a tensor. Loading one turns target bytes into values. */
#ifndef MLPEEK_TENSOR_BOX_H
#define MLPEEK_TENSOR_BOX_H

#include <mlpeek/tensor.h>

/* The most that one read fetches. It stays in the L2 cache while it is decoded. */
#define READ_BYTES (256 * 1024)

/* Index i is element first + i * step of the stored axis, whose blocks are `stride` apart. */
struct dimension {
    int64_t first;
    int64_t step;
    int64_t count;
    int64_t stride;
    int block_shift;    /* log2 of the elements in a block; 0 off the block axis */
    int64_t out_stride; /* values between neighbours in the output */
};

struct box {
    const struct mlpeek_tensor *tensor;
    uint64_t address;
    int rank; /* at least 1 */
    struct dimension dimensions[MLPEEK_MAX_RANK];
};

/* Bytes from the box's address to the block that holds an index. */
static inline int64_t offset_along(const struct dimension *dimension, int64_t index)
{
    return ((dimension->first + index * dimension->step) >> dimension->block_shift) *
           dimension->stride;
}

static inline void narrow(struct dimension *dimension, int64_t first, int64_t count)
{
    dimension->first += first * dimension->step;
    dimension->count = count;
}

/* Whether the dimension covers whole blocks that lie back to back. */
bool mlpeek_dimension_is_dense(const struct dimension *dimension,
                               const struct mlpeek_format *format);

/* The scratch space that mlpeek_box_load needs. */
size_t mlpeek_box_scratch_bytes(const struct mlpeek_tensor *tensor);

/* Puts the bytes of a box that spans at most READ_BYTES at the start of `scratch`, undecoded. */
struct mlpeek_error mlpeek_box_read(const struct box *box, const struct mlpeek_reader *reader,
                                    void *scratch);

struct mlpeek_error mlpeek_box_load(const struct box *box, const struct mlpeek_reader *reader,
                                    void *scratch, void *values);

#endif
