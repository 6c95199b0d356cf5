/* AddressSanitizer knows only where allocations end. The engine cuts many buffers from one, so
 * under the sanitizer it leaves gaps between them and masks those as out of bounds. */
#pragma once

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define POISONED_GAP 256
#define poison ASAN_POISON_MEMORY_REGION
#else
#define POISONED_GAP 0
#define poison(start, size) ((void)(start), (void)(size))
#endif
