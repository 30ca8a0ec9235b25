/* Decoding text that came from a target, and so may be anything. */
#ifndef PV_RENDER_UTF8_H
#define PV_RENDER_UTF8_H

#include "base/base.h"

/* The length of the first character, or 0 if the bytes do not start with a valid one. */
size_t pv_utf8_decode(const char *text, size_t size, uint32_t *character);

#endif
