/* What the OCaml test programs cannot do for themselves. */
#include <caml/alloc.h>
#include <caml/callback.h>
#include <caml/memory.h>
#include <caml/mlvalues.h>

/* A place to stop. */
value look_here(value unit)
{
	__asm__ volatile("");
	return Val_unit;
}

value address_of(value block)
{
	return Val_long(block);
}

value pair_from_c(value field)
{
	CAMLparam1(field);
	CAMLlocal1(pair);
	pair = caml_alloc_tuple(2);
	Store_field(pair, 0, field);
	Store_field(pair, 1, field);
	CAMLreturn(pair);
}

static value plain_root, generational_root;

value hold_in_c(value plain, value generational)
{
	plain_root = plain;
	generational_root = generational;
	caml_register_global_root(&plain_root);
	caml_register_generational_global_root(&generational_root);
	return Val_unit;
}

/* Keeps what `make` gives only in a local of its own, while `then` runs. */
value hold_while(value make, value then)
{
	CAMLparam2(make, then);
	CAMLlocal1(held);
	held = caml_callback(make, Val_unit);
	CAMLreturn(caml_callback(then, Val_unit));
}
