/* For instruction sets that cannot compress a vector: the numbers of the bits that are set in each
 * byte, as bytes in ascending order. The bytes after them are less than 8. */
#pragma once

#include <stdint.h>

/* Each macro adds a lower bit, whose number goes in front of those found so far. */
#define BITS_0(found) found, (found) << 8
#define BITS_1(found) BITS_0(found), BITS_0((found) << 8 | 1)
#define BITS_2(found) BITS_1(found), BITS_1((found) << 8 | 2)
#define BITS_3(found) BITS_2(found), BITS_2((found) << 8 | 3)
#define BITS_4(found) BITS_3(found), BITS_3((found) << 8 | 4)
#define BITS_5(found) BITS_4(found), BITS_4((found) << 8 | 5)
#define BITS_6(found) BITS_5(found), BITS_5((found) << 8 | 6)

static const uint64_t set_bits[256] = {BITS_6(UINT64_C(0)), BITS_6(UINT64_C(7))};
