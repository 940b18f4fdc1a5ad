/* Reads a repacked weight as if it had never been repacked. */
#ifndef MLPEEK_TENSOR_PACKED_H
#define MLPEEK_TENSOR_PACKED_H

#include <mlpeek/tensor.h>

/* The range must be whole blocks. `scratch` has READ_BYTES. */
struct mlpeek_error mlpeek_read_packed(const struct mlpeek_tensor *tensor,
                                       const struct mlpeek_reader *reader, uint64_t address,
                                       size_t size, uint8_t *scratch, uint8_t *blocks);

#endif
