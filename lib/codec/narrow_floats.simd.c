/* Floating-point formats narrower than f32. */
#include "codec/decoder.h"

/* These decode faster than memory delivers them, and the CPU stops looking ahead at each page. */
#define PREFETCH_BYTES 4096

/* The body that follows decodes 16 elements. A shorter tail goes through a padded copy. */
#define ELEMENT_DECODER(name)                                                                    \
    INLINE void name##_sixteen(const uint8_t *restrict in, float *restrict out);                 \
    void VARIANT(mlpeek_decode_##name)(const uint8_t *restrict bytes, size_t count,              \
                                       __attribute__((unused)) const uint8_t *restrict grid,     \
                                       float *restrict values)                                   \
    {                                                                                            \
        size_t whole = count - count % 16;                                                       \
        UNROLLED_FOR (size_t i = 0; i < whole; i += 16) {                                        \
            __builtin_prefetch(bytes + i * name##_block_bytes + PREFETCH_BYTES);                 \
            name##_sixteen(bytes + i * name##_block_bytes, values + i);                          \
        }                                                                                        \
        if (whole < count) {                                                                     \
            uint8_t padded[16 * name##_block_bytes] = {0};                                       \
            float tail[16];                                                                      \
            memcpy(padded, bytes + whole * name##_block_bytes, count % 16 * name##_block_bytes); \
            name##_sixteen(padded, tail);                                                        \
            memcpy(values + whole, tail, count % 16 * sizeof(float));                            \
        }                                                                                        \
    }                                                                                            \
    INLINE void name##_sixteen(const uint8_t *restrict in, float *restrict out)

ELEMENT_DECODER(f16)
{
    UNROLLED_FOR (size_t i = 0; i < 16; i += LANES)
        store_floats(out + i, load_halves(in + 2 * i));
}

ELEMENT_DECODER(bf16)
{
    UNROLLED_FOR (size_t i = 0; i < 16; i += LANES)
        store_floats(out + i, (floats)(load_words(in + 2 * i) << 16));
}

/* Which bit patterns of a small float are not numbers. */
enum specials {
    ALL_FINITE,
    AS_IN_IEEE,    /* The highest exponent holds Inf and NaN. */
    ONES_ARE_NAN,  /* There is no Inf. */
    MINUS_0_IS_NAN /* Nor here. */
};

/* A sign bit, an exponent and a mantissa in the low bits of each of 16 bytes. */
INLINE void decode_small(u8x16 bytes, float *out, int exponent_bits, int mantissa_bits, int bias,
                         enum specials specials)
{
    int width = exponent_bits + mantissa_bits;
    int ones = (1 << width) - 1;
    floats least = (floats)(((128 - bias - mantissa_bits) << 23) + (ints){0});
    UNROLLED_FOR (int i = 0; i < 16; i += LANES) {
        ints bits = widen_bytes(bytes, i);
        ints magnitude = bits & ones;
        ints normal = (magnitude << (23 - mantissa_bits)) + ((127 - bias) << 23);
        if (specials == AS_IN_IEEE)
            normal |= (magnitude >> mantissa_bits == ones >> mantissa_bits) & 0x7f800000;
        if (specials == ONES_ARE_NAN)
            normal |= magnitude == ones;
        floats subnormal = __builtin_convertvector(magnitude, floats) * least;
        ints value = (ints)blend(magnitude < 1 << mantissa_bits, subnormal, (floats)normal);
        if (specials == MINUS_0_IS_NAN)
            value |= bits == -128;
        store_floats(out + i, (floats)((uints)value | (uints)bits >> width << 31));
    }
}

#define SMALL_FLOAT(name, ...)                          \
    ELEMENT_DECODER(name)                               \
    {                                                   \
        decode_small(load_bytes(in), out, __VA_ARGS__); \
    }

SMALL_FLOAT(f8_e4m3, 4, 3, 7, ONES_ARE_NAN) /* ggml's name for DLPack's float8_e4m3fn */
SMALL_FLOAT(float8_e3m4, 3, 4, 3, AS_IN_IEEE)
SMALL_FLOAT(float8_e4m3, 4, 3, 7, AS_IN_IEEE)
SMALL_FLOAT(float8_e4m3b11fnuz, 4, 3, 11, MINUS_0_IS_NAN)
SMALL_FLOAT(float8_e4m3fnuz, 4, 3, 8, MINUS_0_IS_NAN)
SMALL_FLOAT(float8_e5m2, 5, 2, 15, AS_IN_IEEE)
SMALL_FLOAT(float8_e5m2fnuz, 5, 2, 16, MINUS_0_IS_NAN)
SMALL_FLOAT(float6_e2m3fn_padded, 2, 3, 1, ALL_FINITE)
SMALL_FLOAT(float6_e3m2fn_padded, 3, 2, 3, ALL_FINITE)
SMALL_FLOAT(float4_e2m1fn_padded, 2, 1, 1, ALL_FINITE)

/* An exponent alone. The lowest is a subnormal f32, and the highest is NaN. */
ELEMENT_DECODER(float8_e8m0fnu)
{
    UNROLLED_FOR (int i = 0; i < 16; i += LANES) {
        ints bits = widen_bytes(load_bytes(in), i) & 0xff;
        store_floats(out + i, (floats)(bits << 23 | (((bits == 0) | (bits == 0xff)) & 1 << 22)));
    }
}

/* Packed, the first element is in the lowest bits. They are spread to a byte each, and decoded. */
#define PACKED_FLOAT(name, width)                                                             \
    void VARIANT(mlpeek_decode_##name)(const uint8_t *restrict bytes, size_t blocks,          \
                                       const uint8_t *restrict grid, float *restrict values)  \
    {                                                                                         \
        enum { BATCH = 64, SIZE = name##_block_size };                                        \
        uint8_t spread[BATCH * SIZE];                                                         \
        for (size_t first = 0; first < blocks; first += BATCH) {                              \
            size_t count = blocks - first < BATCH ? blocks - first : BATCH;                   \
            for (size_t i = 0; i < count; i++) {                                              \
                uint32_t block = 0;                                                           \
                memcpy(&block, bytes + (first + i) * name##_block_bytes, name##_block_bytes); \
                UNROLLED_FOR (size_t j = 0; j < SIZE; j++)                                    \
                    spread[i * SIZE + j] = (uint8_t)(block >> j * (width));                   \
            }                                                                                 \
            VARIANT(mlpeek_decode_##name##_padded)(spread, count * SIZE, grid,                \
                                                   values + first * SIZE);                    \
        }                                                                                     \
    }

PACKED_FLOAT(float6_e2m3fn, 6)
PACKED_FLOAT(float6_e3m2fn, 6)
PACKED_FLOAT(float4_e2m1fn, 4)
