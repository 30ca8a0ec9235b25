/* A recording as GDB is given it: the remote server, which also answers queries. */
#ifndef PV_BRIDGE_SERVICE_H
#define PV_BRIDGE_SERVICE_H

#include "base/error.h"

struct pv_service_options {
	const char *recording;
	const char *moment;  /* NULL for the program's first instruction */
	const char *sysroot; /* a directory for `pv_sysroot_fill`, or NULL */
	int in, out;
	void (*notify)(const char *message);
};

/* Returns once GDB has hung up. An error means that it was never served. */
struct pv_error *pv_serve_recording(const struct pv_service_options *options);

#endif
