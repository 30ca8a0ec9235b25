/*
 * How GDB's process puts a query to our server's. GDB cannot be interrupted while it waits for a
 * reply, so the server never keeps it waiting long. Each message is fields, and starts with a word.
 */
#ifndef PV_BRIDGE_EXCHANGE_H
#define PV_BRIDGE_EXCHANGE_H

#include "base/error.h"

/* From GDB. */
#define PV_EXCHANGE_ASK "ask"	    /* the query's words */
#define PV_EXCHANGE_GO_ON "go"	    /* after "working" or "notice" */
#define PV_EXCHANGE_CANCEL "cancel" /* after "working" */
#define PV_EXCHANGE_VALUE "value"   /* after "evaluate": a number */
#define PV_EXCHANGE_ERROR "error"   /* after "evaluate": a code's name, and a message */

/* From the server. */
#define PV_EXCHANGE_WORKING "working"	/* the activity, how much is done, and out of what */
#define PV_EXCHANGE_NOTICE "notice"	/* a sentence */
#define PV_EXCHANGE_EVALUATE "evaluate" /* an expression */
#define PV_EXCHANGE_DONE "done"		/* the status, stdout, stderr, and each result */

/* An error whose code came by name. */
PV_MAKES_ERROR struct pv_error *pv_exchange_error(const char *code, const char *message);

#endif
