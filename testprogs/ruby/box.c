/* An extension whose objects hold others in C. One kind makes a system call as it is marked. */
#include <ruby.h>
#include <unistd.h>

struct box {
	VALUE stale; /* never marked */
	VALUE *held;
};

static void mark_box(void *data)
{
	rb_gc_mark(*((struct box *)data)->held);
}

static void mark_odd_box(void *data)
{
	getuid();
	rb_gc_mark(((struct box *)data)->stale);
}

static size_t size_of_box(const void *data)
{
	return data ? 1000 : 0;
}

static const rb_data_type_t plain = {.wrap_struct_name = "box",
				     .function = {.dmark = mark_box, .dsize = size_of_box}};
static const rb_data_type_t odd = {.wrap_struct_name = "odd box",
				   .function = {.dmark = mark_odd_box}};

static VALUE wrap(VALUE class, VALUE is_odd, VALUE stale, VALUE held)
{
	struct box *box = ALLOC(struct box);
	*box = (struct box){stale, ALLOC(VALUE)};
	*box->held = held;
	return TypedData_Wrap_Struct(class, RTEST(is_odd) ? &odd : &plain, box);
}

void Init_box(void)
{
	VALUE class = rb_define_class("Box", rb_cObject);
	rb_undef_alloc_func(class);
	rb_define_singleton_method(class, "wrap", wrap, 3);
}
