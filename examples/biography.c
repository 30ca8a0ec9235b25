/*
 * Prints who allocated one object of a recording, and its life from birth to death.
 *
 *     cc biography.c -o biography $(pkg-config --cflags --libs provenance)
 *     ./biography run peak Module@1
 */
#include <inttypes.h>
#include <provenance.h>
#include <stdio.h>
#include <stdlib.h>

/* A call that succeeds may still have warnings, and its answer may be partial. */
static void check(struct provenance_target *target, struct provenance_error *error)
{
	const struct provenance_notes *notes = provenance_last_notes(target);
	for (size_t i = 0; notes && i < notes->warning_count; i++)
		fprintf(stderr, "%s: %s\n", notes->partial ? "partial" : "warning",
			notes->warnings[i]);
	if (!error)
		return;
	fprintf(stderr, "%s: %s\n", error->code, error->message);
	provenance_free_error(error);
	provenance_close(target);
	exit(1);
}

static bool print_event(void *context, const struct provenance_event *event)
{
	FILE *out = (FILE *)context;
	if (event->kind == PROVENANCE_EVENT_BIRTH)
		fprintf(out, "born at 0x%" PRIx64 " after gc %" PRIu64 "\n", event->to, event->gc);
	if (event->kind == PROVENANCE_EVENT_MOVE)
		fprintf(out, "moved to 0x%" PRIx64 " in gc %" PRIu64 "\n", event->to, event->gc);
	if (event->kind == PROVENANCE_EVENT_DEATH)
		fprintf(out, "freed in gc %" PRIu64 "\n", event->gc);
	return event->kind != PROVENANCE_EVENT_DEATH;
}

int main(int argc, char **argv)
{
	struct provenance_target *target;
	struct provenance_trace *trace;
	if (argc != 4) {
		fprintf(stderr, "Usage: %s RECORDING MOMENT OBJECT\n", argv[0]);
		return 2;
	}
	check(NULL, provenance_open(argv[1], NULL, &target));
	check(target, provenance_seek(target, argv[2]));

	check(target, provenance_trace_object(target, argv[3], NULL, &trace));
	const struct provenance_place *place = trace->allocation;
	printf("%s at 0x%" PRIx64 "\n", trace->type, trace->address);
	if (place && place->function && place->file)
		printf("allocated by %s at %s:%" PRIu32 "\n", place->function, place->file,
		       place->line);

	char chosen[32];
	const char *options[] = {chosen, NULL};
	snprintf(chosen, sizeof(chosen), "--object=0x%" PRIx64, trace->address);
	provenance_free_trace(trace);
	check(target, provenance_list_events(target, options, print_event, stdout));
	provenance_close(target);
	return 0;
}
