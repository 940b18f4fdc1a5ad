/* Cuts a tensor of any shape, strides and slice into numbered chunks of bounded size. */
#ifndef MLPEEK_TENSOR_WALK_H
#define MLPEEK_TENSOR_WALK_H

#include "tensor/box.h"

enum walk_order { WALK_IN_ORDER, WALK_BY_ADDRESS };

/* The most values that mlpeek_walk_piece gives at once. They stay in the L1 cache. */
#define PIECE_ELEMENTS 4096

struct walk {
    struct box whole;
    bool in_order; /* a walk by address often is, too */
    /* A walk by address over one run of blocks leaves the decoding to mlpeek_walk_piece. */
    bool is_encoded;
    int64_t elements;
    int64_t chunks;
    int cut;              /* dimensions below this one are whole in each chunk */
    int64_t cut_count;    /* indexes along it in a chunk */
    size_t scratch_bytes; /* what mlpeek_walk_load needs */
};

/* A chunk's values, and the place of the first among all of the walk's. */
struct chunk {
    const void *values;
    int64_t position;
    int64_t count;
};

/* Also checks the tensor, so that no later arithmetic can overflow. */
struct mlpeek_error mlpeek_walk_init(const struct mlpeek_tensor *tensor, enum walk_order order,
                                     struct walk *walk);

struct mlpeek_error mlpeek_walk_load(const struct walk *walk, const struct mlpeek_reader *reader,
                                     int64_t number, void *scratch, struct chunk *chunk);

/* A chunk's values from `first` on. They are put in `room` if they have to be decoded. */
const void *mlpeek_walk_piece(const struct walk *walk, const struct chunk *chunk, int64_t first,
                              float room[PIECE_ELEMENTS]);

/* Gives each chunk from `position` on to `visitor`, in order, until it sets `stop` or fails. */
typedef struct mlpeek_error chunk_visitor(void *state, const struct chunk *chunk, bool *stop);
struct mlpeek_error mlpeek_walk_in_order(const struct mlpeek_tensor *tensor,
                                         const struct mlpeek_reader *reader, int64_t position,
                                         chunk_visitor *visitor, void *state);

/* long double holds a value of every type exactly. */
static inline long double value_at(enum mlpeek_value_type type, const void *values, int64_t index)
{
    switch (type) {
    case MLPEEK_F32:
        return ((const float *)values)[index];
    case MLPEEK_F64:
        return ((const double *)values)[index];
    case MLPEEK_I8:
        return ((const int8_t *)values)[index];
    case MLPEEK_I16:
        return ((const int16_t *)values)[index];
    case MLPEEK_I32:
        return ((const int32_t *)values)[index];
    case MLPEEK_U8:
        return ((const uint8_t *)values)[index];
    case MLPEEK_U16:
        return ((const uint16_t *)values)[index];
    case MLPEEK_U32:
        return ((const uint32_t *)values)[index];
    case MLPEEK_U64:
        return (long double)((const uint64_t *)values)[index];
    default:
        return (long double)((const int64_t *)values)[index];
    }
}

static inline bool is_integer(enum mlpeek_value_type type)
{
    return type != MLPEEK_F32 && type != MLPEEK_F64;
}

#endif
