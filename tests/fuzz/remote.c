/*
 * libFuzzer's entry for the remote server, on the recording in the current directory. The input is
 * sent as it is, and then each of its lines as a packet with a right checksum.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "replay/play/replay.h"
#include "replay/remote/remote.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void must(struct pv_error *error)
{
	if (error)
		abort();
}

static bool answer(void *context, const char *request, struct pv_text *reply)
{
	pv_fields fields = {0};
	if (pv_fields_parse(request, &fields))
		pv_field_add(reply, "%s", pv_field(&fields, 0));
	pv_fields_deinit(&fields);
	return false;
}

static void notify(void *context, const char *message)
{
}

static int make_input(const char *data, size_t size)
{
	struct pv_text packets = {0};
	pv_text_append(&packets, data, size);
	for (size_t at = 0; at < size;) {
		const char *end = memchr(data + at, '\n', size - at);
		size_t length = end ? (size_t)(end - data) - at : size - at;
		pv_packet_frame(&packets, data + at, length);
		at += length + 1;
	}
	int fd = memfd_create("packets", MFD_CLOEXEC);
	if (fd < 0 || !pv_write_all(fd, packets.data, packets.length) || lseek(fd, 0, SEEK_SET))
		abort();
	pv_text_deinit(&packets);
	return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct pv_timeline *timeline;
	const struct pv_remote_handler handler = {.answer = answer, .notify = notify};
	struct pv_remote *remote;
	if (!timeline)
		must(pv_replay_open(".", NULL, &timeline));
	int in = make_input((const char *)data, size),
	    out = open("/dev/null", O_WRONLY | O_CLOEXEC);
	must(pv_replay_seek_event(timeline, 0));
	must(pv_remote_create(in, out, &handler, &remote));
	pv_error_free(pv_remote_serve(remote, timeline));
	pv_remote_destroy(remote);
	close(in);
	close(out);
	return 0;
}
