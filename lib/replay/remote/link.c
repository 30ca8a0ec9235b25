#include "replay/remote/link.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

void pv_link_deinit(struct pv_link *link)
{
	pv_deframer_deinit(&link->deframer);
}

static void write_all(struct pv_link *link, const char *bytes, size_t length)
{
	while (length && !link->closed) {
		ssize_t written = write(link->out, bytes, length);
		if (written >= 0) {
			bytes += written;
			length -= (size_t)written;
		} else if (errno != EINTR) {
			link->closed = true;
		}
	}
}

static void fill_buffer(struct pv_link *link)
{
	ssize_t count = read(link->in, link->buffer, sizeof(link->buffer));
	link->next = 0;
	link->end = count > 0 ? (size_t)count : 0;
	if (count == 0 || (count < 0 && errno != EINTR))
		link->closed = true;
}

/* Stops at the end of a packet. */
static void drain_buffer(struct pv_link *link)
{
	while (!link->held && link->next < link->end) {
		enum pv_frame frame = pv_deframer_feed(&link->deframer, link->buffer[link->next++]);
		link->interrupted |= frame == PV_FRAME_INTERRUPT;
		link->held = frame == PV_FRAME_PACKET;
		if (!link->no_acks && (link->held || frame == PV_FRAME_DAMAGED))
			write_all(link, link->held ? "+" : "-", 1);
	}
}

const char *pv_link_receive(struct pv_link *link)
{
	drain_buffer(link);
	while (!link->held && !link->closed) {
		fill_buffer(link);
		drain_buffer(link);
	}
	if (link->closed)
		return NULL;
	link->held = false;
	return link->deframer.payload.data ? link->deframer.payload.data : "";
}

void pv_link_poll(struct pv_link *link)
{
	drain_buffer(link);
	struct pollfd input = {.fd = link->in, .events = POLLIN | POLLRDHUP};
	if (link->closed || poll(&input, 1, 0) <= 0)
		return;
	if (!link->held) {
		fill_buffer(link);
		drain_buffer(link);
	} else if (input.revents & (POLLHUP | POLLRDHUP)) {
		link->closed = true;
	}
}

void pv_link_send(struct pv_link *link, const struct pv_text *payload)
{
	struct pv_text frame = {0};
	pv_packet_frame(&frame, payload->data ? payload->data : "", payload->length);
	if (payload->failed || frame.failed)
		write_all(link, "$E0c#d8", 7);
	else
		write_all(link, frame.data, frame.length);
	pv_text_deinit(&frame);
}
