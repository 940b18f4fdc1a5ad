/* K-quants: 256 elements, whose parts have small integer scales under the block's own scale. */
#include "codec/decoder.h"
#include "codec/k_scales.h"

/* One 16-element part of 256 single bits, moved to bit `to`. Byte j holds j, j + 32, ... */
INLINE u8x16 one_bit_field(const uint8_t *bits, int part, int to)
{
    return moved_bit_field(load_bytes(bits + part % 2 * 16), part / 2, 1, to);
}

/* Layout: 16 bytes of 4-bit scale and minimum, 64 of quants, the scale, the minimums' scale. */
BLOCK_DECODER(q2_K)
{
    float scales[16];
    float offsets[16];
    emit_scales(&scales, load_bytes(block) & 15, half_at(block + 80));
    emit_scales(&offsets, bit_field(load_bytes(block), 4, 4), -half_at(block + 82));
    UNROLLED_FOR (int part = 0; part < 16; part++)
        emit_offset(out + 16 * part, two_bit_field(block + 16, part, 0), splat(scales[part]),
                    splat(offsets[part]));
}

/* Layout: 32 bytes of third bits, 64 of low bits, 12 of 6-bit scales, the scale. */
BLOCK_DECODER(q3_K)
{
    uint64_t low = load_u64(block + 96);
    uint32_t high = load_u32(block + 104);
    u8x16 low_bits = (u8x16)(u64x2){low, low >> 4} & 15;
    u8x16 high_bits = (u8x16)(u32x4){high << 4, high << 2, high, high >> 2} & 0x30;
    float scales[16];
    emit_scales(&scales, (low_bits | high_bits) - 32, half_at(block + 108));
    UNROLLED_FOR (int part = 0; part < 16; part++)
        emit(out + 16 * part,
             (two_bit_field(block + 32, part, 0) | one_bit_field(block, part, 2)) - 4,
             splat(scales[part]));
}

/* Both start with the scale, the minimums' scale and the 6-bit scales of their 8 pairs of parts. */
INLINE void decode_q4_or_q5(const uint8_t *block, const uint8_t *fifth_bits, const uint8_t *nibbles,
                            float *out)
{
    uint32_t words[4];
    unpack_k_scales(block + 4, words);
    u8x16 small_scales = (u8x16)(u32x4){words[0], words[1], words[2], words[3]};
    float scales[16];
    float offsets[16];
    emit_scales(&scales, small_scales, half_at(block));
    emit_scales(&offsets, small_scales, -half_at(block + 2));
    UNROLLED_FOR (int part = 0; part < 16; part++) {
        u8x16 quants =
            bit_field(load_bytes(nibbles + part / 4 * 32 + part % 2 * 16), part % 4 / 2 * 4, 4);
        if (fifth_bits)
            quants |= one_bit_field(fifth_bits, part, 4);
        emit_offset(out + 16 * part, quants, splat(scales[part / 2]), splat(offsets[8 + part / 2]));
    }
}

BLOCK_DECODER(q4_K)
{
    decode_q4_or_q5(block, NULL, block + 16, out);
}

BLOCK_DECODER(q5_K)
{
    decode_q4_or_q5(block, block + 16, block + 48, out);
}

/* Layout: 128 bytes of low nibbles, 64 of high bits, 16 signed scales, the scale. */
BLOCK_DECODER(q6_K)
{
    float scales[16];
    emit_scales(&scales, load_bytes(block + 192), half_at(block + 208));
    UNROLLED_FOR (int part = 0; part < 16; part++) {
        u8x16 low =
            bit_field(load_bytes(block + part / 8 * 64 + part % 4 * 16), part % 8 / 4 * 4, 4);
        emit(out + 16 * part, (low | two_bit_field(block + 128, part, 4)) - 32,
             splat(scales[part]));
    }
}
