#include "runtime/ocaml/layout.h"

const enum pv_reg pv_ocaml_registers[OCAML_REGISTERS] = {PV_RAX, PV_RBX, PV_RDI, PV_RSI, PV_RDX,
							 PV_RCX, PV_R8,	 PV_R9,	 PV_R12, PV_R13,
							 PV_R10, PV_R11, PV_RBP};

const struct pv_ocaml_layout pv_ocaml_4_13 = {
	.version = "4.13",
	.separator = "__",
	.state = {.young_ptr = OCAML_AT(1),
		  .young_start = OCAML_AT(6),
		  .young_end = OCAML_AT(7),
		  .gc_regs = OCAML_AT(28),
		  .last_exception = OCAML_AT(32),
		  .local_roots = OCAML_AT(36),
		  .minor_words = OCAML_AT(37),
		  .promoted_words = OCAML_AT(38),
		  .major_words = OCAML_AT(39)},
	.thread = {.next = OCAML_AT(1),
		   .stack = OCAML_AT(4),
		   .gc_regs = OCAML_AT(6),
		   .local_roots = OCAML_AT(8),
		   .last_exception = OCAML_AT(12)},
	.tracked_data = OCAML_AT(3),
};

const struct pv_ocaml_layout pv_ocaml_5_3 = {
	.version = "5.3",
	.separator = ".",
	.is_multicore = true,
	.state = {.young_ptr = OCAML_AT(1),
		  .young_start = OCAML_AT(2),
		  .young_end = OCAML_AT(3),
		  .gc_regs = OCAML_AT(11),
		  .local_roots = OCAML_AT(20),
		  .last_exception = OCAML_AT(26),
		  .minor_words = OCAML_AT(48),
		  .promoted_words = OCAML_AT(49),
		  .major_words = OCAML_AT(50)},
	.thread = {.next = OCAML_AT(1),
		   .stack = OCAML_AT(4),
		   .local_roots = OCAML_AT(6),
		   .last_exception = OCAML_AT(9),
		   .gc_regs = OCAML_AT(10)},
	.tracked_data = OCAML_AT(1),
};
