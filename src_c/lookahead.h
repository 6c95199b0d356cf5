/* Fetches the next chunk's examples from memory while this one is being multiplied.
 *
 * A core can wait for only a few dozen cache lines at once, so a burst of prefetches stalls it as
 * plain loads would. The products therefore ask for a few lines at a time.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "compiler.h"

enum { CACHE_LINE = 64 };

/* All zeros is a lookahead with nothing to fetch. */
typedef struct {
    uintptr_t at, stop;        /* what is left of the current row */
    const int64_t *next, *end; /* the rows after it */
    uintptr_t data;
    ptrdiff_t row_bytes, length; /* the distance between rows, and the bytes to fetch of each */
} Lookahead;

/* Returns whether anything is left. */
INLINE int reach_next_row(Lookahead *ahead) {
    if (ahead->at < ahead->stop) return 1;
    if (ahead->next == ahead->end) return 0;
    const uintptr_t row = ahead->data + (uintptr_t)(*ahead->next++ * ahead->row_bytes);
    ahead->at = row - row % CACHE_LINE;
    ahead->stop = row + (uintptr_t)ahead->length;
    return 1;
}

INLINE void fetch_lines(Lookahead *ahead, int lines) {
    while (lines > 0 && reach_next_row(ahead)) {
        uintptr_t at = ahead->at, stop = at + (uintptr_t)lines * CACHE_LINE;
        if (stop > ahead->stop) stop = ahead->stop;
        ROLLED
        for (; at < stop; at += CACHE_LINE, lines--) PREFETCH_FOR_LATER((const void *)at);
        ahead->at = at;
    }
}

/* For inner loops: these have no branch, and stay within the current row. */
INLINE uintptr_t bytes_on(const Lookahead *ahead, ptrdiff_t bytes) {
    const uintptr_t at = ahead->at + (uintptr_t)bytes;
    return at < ahead->stop ? at : ahead->stop;
}

INLINE void fetch_at(const Lookahead *ahead, ptrdiff_t bytes) {
    PREFETCH_FOR_LATER((const void *)bytes_on(ahead, bytes));
}
