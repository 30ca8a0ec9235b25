#include "base/spelling.h"

#include <ctype.h>
#include <string.h>

#define LONGEST 255

size_t pv_edit_distance(const char *a, const char *b)
{
	size_t row[LONGEST + 1], length = strlen(b);
	if (length > LONGEST || strlen(a) > LONGEST)
		return SIZE_MAX;
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			bool differ =
				tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
			size_t replaced = diagonal + differ,
			       skipped = PV_MIN(row[j], row[j - 1]) + 1;
			diagonal = row[j];
			row[j] = PV_MIN(replaced, skipped);
		}
	}
	return row[length];
}
