/* Packets to and from GDB, over a pair of file descriptors. A failure of either closes the link. */
#ifndef PV_REPLAY_REMOTE_LINK_H
#define PV_REPLAY_REMOTE_LINK_H

#include "replay/remote/packet.h"

/* Starts with only `in` and `out` set. The descriptors stay the caller's. */
struct pv_link {
	int in, out;
	bool closed;
	bool no_acks;
	bool interrupted; /* a Ctrl-C has come, and nobody has acted on it yet */
	bool held;	  /* the packet in `deframer` is yet to be received */
	struct pv_deframer deframer;
	char buffer[4096];
	size_t next, end;
};

void pv_link_deinit(struct pv_link *link);
/* Waits for a packet, which lasts until the link is next read. NULL once the link is closed. */
const char *pv_link_receive(struct pv_link *link);
/* Takes in what has arrived, without waiting. */
void pv_link_poll(struct pv_link *link);
void pv_link_send(struct pv_link *link, const struct pv_text *payload);

#endif
