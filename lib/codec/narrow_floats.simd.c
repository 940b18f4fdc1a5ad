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

/* OCP E4M3: exponent bias 7, no infinities, and NaN only when all seven low bits are set. */
ELEMENT_DECODER(f8_e4m3)
{
    UNROLLED_FOR (int i = 0; i < 16; i += LANES) {
        ints bits = widen_bytes(load_bytes(in), i);
        ints magnitude = bits & 0x7f;
        floats normal = (floats)(((magnitude << 20) + (120 << 23)) | (magnitude == 0x7f));
        floats subnormal = __builtin_convertvector(magnitude, floats) * 0x1p-9F;
        store_floats(out + i,
                     (floats)((ints)blend(magnitude < 8, subnormal, normal) | (bits & INT32_MIN)));
    }
}
