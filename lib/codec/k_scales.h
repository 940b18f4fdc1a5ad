/* The 12 bytes in which q4_K and q5_K keep eight 6-bit scales and eight 6-bit minimums. */
#ifndef MLPEEK_CODEC_K_SCALES_H
#define MLPEEK_CODEC_K_SCALES_H

#include <stdint.h>
#include <string.h>

#define K_SCALE_BYTES 12

/* Four values to a word: scales 0-3, scales 4-7, minimums 0-3, minimums 4-7. */
static inline void unpack_k_scales(const uint8_t *packed, uint32_t words[4])
{
    uint32_t in[3];
    memcpy(in, packed, sizeof in);
    words[0] = in[0] & 0x3f3f3f3f;
    words[1] = (in[2] & 0x0f0f0f0f) | (in[0] >> 2 & 0x30303030);
    words[2] = in[1] & 0x3f3f3f3f;
    words[3] = (in[2] >> 4 & 0x0f0f0f0f) | (in[1] >> 2 & 0x30303030);
}

static inline void pack_k_scales(const uint32_t words[4], uint8_t *packed)
{
    const uint32_t out[3] = {
        words[0] | (words[1] & 0x30303030) << 2,
        words[2] | (words[3] & 0x30303030) << 2,
        (words[1] & 0x0f0f0f0f) | (words[3] & 0x0f0f0f0f) << 4,
    };
    memcpy(packed, out, sizeof out);
}

#endif
