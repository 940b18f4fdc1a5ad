/* The table of element formats. A new format is a row here and a decoder beside this file. */
#ifndef MLPEEK_CODEC_FORMATS_H
#define MLPEEK_CODEC_FORMATS_H

#include "isa.h"

#include <mlpeek/codec.h>

/*
 * A block can decode to NaN or Inf only if one of its `count` scales, each `width` bytes from
 * `offset` on, has (bits & mask) >= limit. With no scales, only decoding tells.
 */
struct scale_check {
    uint16_t offset;
    uint16_t count;
    uint16_t width;
    uint16_t mask;
    uint16_t limit;
};

/* clang-format off */
#define NO_SCALES {0, 0, 0, 0, 0}
#define HALVES(offset, count) {offset, count, 2, 0x7c00, 0x7c00}
#define BRAIN_HALF {0, 1, 2, 0x7f80, 0x7f80}
#define E8M0_SCALE {0, 1, 1, 0xff, 253}           /* 2^125 * 12 overflows */
#define F32_SCALE {2, 1, 2, 0x7fff, 0x7b80}       /* the high half; 2^120 * 128 comes close */
#define SCATTERED_HALF {54, 1, 2, 0x7000, 0x7000} /* three of the five exponent bits */

/* Formats that are their own values: name, bytes, value type. */
#define PLAIN_FORMATS(X) \
    X(f32, 4, MLPEEK_F32) \
    X(f64, 8, MLPEEK_F64) \
    X(i8,  1, MLPEEK_I8)  \
    X(i16, 2, MLPEEK_I16) \
    X(i32, 4, MLPEEK_I32) \
    X(i64, 8, MLPEEK_I64) \
    X(u8,  1, MLPEEK_U8)  \
    X(u16, 2, MLPEEK_U16) \
    X(u32, 4, MLPEEK_U32) \
    X(u64, 8, MLPEEK_U64)

/* Formats that decode to f32: name, block size, block bytes, grid bytes, scales. */
#define DECODED_FORMATS(X) \
    X(f16,       1,   2,     0, HALVES(0, 1))   \
    X(bf16,      1,   2,     0, BRAIN_HALF)     \
    X(f8_e4m3,   1,   1,     0, NO_SCALES)      \
    X(q1_0,    128,  18,     0, HALVES(0, 1))   \
    X(q2_0,     64,  18,     0, HALVES(0, 1))   \
    X(q4_0,     32,  18,     0, HALVES(0, 1))   \
    X(q4_1,     32,  20,     0, HALVES(0, 2))   \
    X(q5_0,     32,  22,     0, HALVES(0, 1))   \
    X(q5_1,     32,  24,     0, HALVES(0, 2))   \
    X(q8_0,     32,  34,     0, HALVES(0, 1))   \
    X(q8_1,     32,  36,     0, HALVES(0, 1))   \
    X(q2_K,    256,  84,     0, HALVES(80, 2))  \
    X(q3_K,    256, 110,     0, HALVES(108, 1)) \
    X(q4_K,    256, 144,     0, HALVES(0, 2))   \
    X(q5_K,    256, 176,     0, HALVES(0, 2))   \
    X(q6_K,    256, 210,     0, HALVES(208, 1)) \
    X(q8_K,    256, 292,     0, F32_SCALE)      \
    X(iq1_s,   256,  50, 16384, HALVES(0, 1))   \
    X(iq1_m,   256,  56, 16384, SCATTERED_HALF) \
    X(iq2_xxs, 256,  66,  2048, HALVES(0, 1))   \
    X(iq2_xs,  256,  74,  4096, HALVES(0, 1))   \
    X(iq2_s,   256,  82,  8192, HALVES(0, 1))   \
    X(iq3_xxs, 256,  98,  1024, HALVES(0, 1))   \
    X(iq3_s,   256, 110,  2048, HALVES(0, 1))   \
    X(iq4_nl,   32,  18,     0, HALVES(0, 1))   \
    X(iq4_xs,  256, 136,     0, HALVES(0, 1))   \
    X(tq1_0,   256,  54,     0, HALVES(52, 1))  \
    X(tq2_0,   256,  66,     0, HALVES(64, 1))  \
    X(mxfp4,    32,  17,     0, E8M0_SCALE)     \
    X(nvfp4,    64,  36,     0, NO_SCALES)      \
    X(float8_e3m4,          1, 1, 0, NO_SCALES) \
    X(float8_e4m3,          1, 1, 0, NO_SCALES) \
    X(float8_e4m3b11fnuz,   1, 1, 0, NO_SCALES) \
    X(float8_e4m3fnuz,      1, 1, 0, NO_SCALES) \
    X(float8_e5m2,          1, 1, 0, NO_SCALES) \
    X(float8_e5m2fnuz,      1, 1, 0, NO_SCALES) \
    X(float8_e8m0fnu,       1, 1, 0, NO_SCALES) \
    X(float6_e2m3fn_padded, 1, 1, 0, NO_SCALES) \
    X(float6_e3m2fn_padded, 1, 1, 0, NO_SCALES) \
    X(float4_e2m1fn_padded, 1, 1, 0, NO_SCALES) \
    X(float6_e2m3fn,        4, 3, 0, NO_SCALES) \
    X(float6_e3m2fn,        4, 3, 0, NO_SCALES) \
    X(float4_e2m1fn,        2, 1, 0, NO_SCALES)
/* clang-format on */

typedef void decoder(const uint8_t *restrict bytes, size_t blocks, const uint8_t *restrict grid,
                     float *restrict values);

#define DECLARE_FORMAT(name, size, bytes, grid, scales)                \
    enum { name##_block_size = (size), name##_block_bytes = (bytes) }; \
    decoder ISA_VARIANTS(mlpeek_decode_##name);
DECODED_FORMATS(DECLARE_FORMAT)

/* What the library keeps behind each public mlpeek_format. */
struct codec {
    struct mlpeek_format format;
    struct scale_check scales;
    decoder *decode[ISA_COUNT]; /* NULL for plain formats */
};

static inline const struct codec *codec_of(const struct mlpeek_format *format)
{
    return (const struct codec *)format;
}

#endif
