#include "runtime/ghc/contents.h"

#include <string.h>

#include "runtime/ghc/types.h"

enum storage {
	FOREIGN, /* a ForeignPtr's contents; then its address, any offset, and a length */
	TEXT,	 /* an array; then an offset and a length, in units */
	WHOLE	 /* an array */
};

/* The libraries change these layouts, so the shape has to agree as well as the name. */
static const struct layout {
	const char *name;
	uint64_t pointers, scalars;
	enum storage storage;
	const char *end; /* of a list of chunks, which the second pointer continues */
} layouts[] = {
	{"Data.ByteString.Internal.PS", 1, 3, FOREIGN, NULL},
	{"Data.ByteString.Lazy.Internal.Chunk", 2, 3, FOREIGN,
	 "Data.ByteString.Lazy.Internal.Empty"},
	{"Data.ByteString.Internal.Type.BS", 1, 2, FOREIGN, NULL},
	{"Data.ByteString.Lazy.Internal.Chunk", 2, 2, FOREIGN,
	 "Data.ByteString.Lazy.Internal.Empty"},
	{"Data.ByteString.Short.Internal.SBS", 1, 0, WHOLE, NULL},
	{"Data.Array.Byte.ByteArray", 1, 0, WHOLE, NULL},
	{"Data.Text.Internal.Text", 1, 2, TEXT, NULL},
	{"Data.Text.Internal.Lazy.Chunk", 2, 2, TEXT, "Data.Text.Internal.Lazy.Empty"},
};

static bool is_named(struct pv_ghc *ghc, struct pv_ghc_info *info, const char *name)
{
	return info && pv_ghc_is_constructor(info->type) &&
	       strcmp(pv_ghc_classic_name(ghc, info), name) == 0;
}

static bool is_a(struct pv_ghc *ghc, pv_addr closure, const char *name)
{
	return is_named(ghc, pv_ghc_closure_info(ghc, closure), name);
}

static pv_addr field(struct pv_ghc *ghc, pv_addr closure, uint64_t index)
{
	uint64_t pointer = pv_ghc_word(ghc, closure + GHC_AT(ghc, PAYLOAD) + index * GHC_WORD);
	/* A tagged pointer is never to an indirection, and this saves reading what it points to. */
	return pointer & GHC_TAG_MASK ? pointer & ~GHC_TAG_MASK : pv_ghc_value(ghc, pointer);
}

static const struct layout *layout_of(struct pv_ghc *ghc, struct pv_ghc_info *info)
{
	for (size_t i = 0; info && i < PV_COUNT(layouts); i++)
		if (info->pointers == layouts[i].pointers && info->scalars == layouts[i].scalars &&
		    is_named(ghc, info, layouts[i].name))
			return &layouts[i];
	return NULL;
}

static struct pv_slice all_of(struct pv_ghc *ghc, pv_addr array)
{
	uint64_t length = pv_ghc_word(ghc, array + GHC_AT(ghc, ARRAY_LENGTH));
	return (struct pv_slice){.data = array + GHC_AT(ghc, BYTES_PAYLOAD),
				 .used = length,
				 .buffer = array,
				 .held = length};
}

/* Says that the slice is of `array`, if its data really does lie there. */
static bool set_buffer(struct pv_ghc *ghc, pv_addr array, struct pv_slice *slice)
{
	if (!pv_ghc_closure_is(ghc, array, GHC_ARR_WORDS))
		return false;
	struct pv_slice all = all_of(ghc, array);
	uint64_t offset = slice->data - all.data;
	if (offset > all.held || slice->used > all.held - offset)
		return false;
	slice->buffer = array;
	slice->held = all.held;
	return true;
}

static void read_foreign(struct pv_ghc *ghc, pv_addr contents, pv_addr scalars, uint64_t count,
			 struct pv_slice *slice)
{
	slice->data =
		pv_ghc_word(ghc, scalars) + (count > 2 ? pv_ghc_word(ghc, scalars + GHC_WORD) : 0);
	slice->used = pv_ghc_word(ghc, scalars + (count - 1) * GHC_WORD);
	if ((is_a(ghc, contents, "GHC.ForeignPtr.PlainPtr") ||
	     is_a(ghc, contents, "GHC.ForeignPtr.MallocPtr")) &&
	    set_buffer(ghc, field(ghc, contents, 0), slice))
		slice->owner = contents;
}

/* Version 2 of the library went from UTF-16 to UTF-8, and changed nothing else that shows. */
static enum pv_ghc_encoding text_encoding(struct pv_ghc *ghc, pv_addr closure)
{
	char package[sizeof("text-1.")];
	pv_ghc_constructor_description(ghc, pv_ghc_closure_info(ghc, closure), package,
				       sizeof(package));
	return strcmp(package, "text-1.") ? PV_GHC_UTF8 : PV_GHC_UTF16;
}

bool pv_ghc_slice(struct pv_ghc *ghc, pv_addr closure, struct pv_ghc_slice *slice)
{
	const struct layout *layout = layout_of(ghc, pv_ghc_closure_info(ghc, closure));
	if (!layout)
		return false;
	struct pv_slice *bytes = &slice->bytes;
	pv_addr first = field(ghc, closure, 0);
	pv_addr scalars = closure + GHC_AT(ghc, PAYLOAD) + layout->pointers * GHC_WORD;
	*slice = (struct pv_ghc_slice){
		.encoding = layout->storage == TEXT ? text_encoding(ghc, closure) : PV_GHC_BYTES};
	unsigned unit = slice->encoding == PV_GHC_UTF16 ? 2 : 1;
	if (layout->storage == FOREIGN) {
		read_foreign(ghc, first, scalars, layout->scalars, bytes);
	} else {
		bool whole = layout->storage == WHOLE;
		bytes->data = first + GHC_AT(ghc, BYTES_PAYLOAD) +
			      (whole ? 0 : unit * pv_ghc_word(ghc, scalars));
		bytes->used = whole ? all_of(ghc, first).used
				    : unit * pv_ghc_word(ghc, scalars + GHC_WORD);
		if (!set_buffer(ghc, first, bytes))
			return false;
	}
	if (layout->end) {
		slice->rest = field(ghc, closure, 1);
		bytes->continues = !is_a(ghc, slice->rest, layout->end);
	}
	return bytes->used <= INT64_MAX && bytes->held <= INT64_MAX;
}

static enum pv_shape shape(struct pv_runtime *runtime, uint64_t type)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct pv_ghc_info *info = type < ghc->types.count ? ghc->types.items[type] : NULL;
	if (info && info->type == GHC_ARR_WORDS)
		return PV_SHAPE_BUFFER;
	if (info && (info->type == GHC_BLACKHOLE || info->type == GHC_IND))
		return PV_SHAPE_INDIRECTION;
	if (is_named(ghc, info, PV_GHC_CONS))
		return PV_SHAPE_CELL;
	return layout_of(ghc, info) ? PV_SHAPE_SLICE : PV_SHAPE_OTHER;
}

static struct pv_error *read_cell(struct pv_runtime *runtime, pv_addr address, struct pv_cell *cell)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	pv_addr head = field(ghc, address, 0);
	*cell = (struct pv_cell){0};
	if (is_a(ghc, head, PV_GHC_CHAR)) {
		cell->character = pv_ghc_field(ghc, head + GHC_AT(ghc, PAYLOAD), 4);
		cell->next = field(ghc, address, 1);
	}
	return pv_ghc_leave(ghc, NULL);
}

static struct pv_error *read_slice(struct pv_runtime *runtime, pv_addr address,
				   struct pv_slice *slice, bool *found)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct pv_ghc_slice decoded = {0};
	*found = true;
	if (pv_ghc_closure_is(ghc, address, GHC_ARR_WORDS))
		decoded.bytes = all_of(ghc, address);
	else
		*found = pv_ghc_slice(ghc, address, &decoded);
	*slice = decoded.bytes;
	return pv_ghc_leave(ghc, NULL);
}

static struct pv_error *read_bytes(struct pv_runtime *runtime, pv_addr address, void *bytes,
				   size_t size)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	size_t done = pv_memory_read(&ghc->memory, address, bytes, size);
	if (done == size)
		return pv_ghc_leave(ghc, NULL);
	return pv_ghc_leave(ghc, pv_error(PV_ERR_FAULT, "There is no memory at 0x%" PRIx64 ".",
					  address + done));
}

const struct pv_contents_ops pv_ghc_contents = {
	.shape = shape,
	.cell = read_cell,
	.slice = read_slice,
	.read = read_bytes,
};
