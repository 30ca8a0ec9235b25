(* sites ROUNDS [RATE]: allocates at known lines, and counts what each has made and kept. With a
   RATE, it runs under Gc.Memprof instead, and prints the samples of each line. *)
type tree = Leaf | Node of tree * int * tree

let rounds = int_of_string Sys.argv.(1)
let pairs = ref []
let texts = Queue.create ()
let arrays = ref []
let table = Hashtbl.create 1024
let buffers = ref []

let[@inline never] rec tree depth =
  if depth = 0 then Leaf else Node (tree (depth - 1), depth, tree (depth - 1)) (* tree *)

let[@inline never] leak i =
  let pair = (i, i, i) in (* pair *)
  pairs := pair :: !pairs (* cell *)

let[@inline never] window () =
  let text = Bytes.create 55 in (* text *)
  Queue.add text texts; (* queue *)
  if Queue.length texts > 2000 then ignore (Queue.pop texts)

let[@inline never] direct i =
  let array = Array.make 499 i in (* direct *)
  if i mod 200 = 0 then arrays := array :: !arrays (* direct cell *)

let[@inline never] outside () =
  let buffer = Bigarray.(Array1.create char c_layout 20_000) in (* bigarray *)
  buffers := buffer :: !buffers (* bigarray cell *)

let work () =
  for i = 1 to rounds do
    ignore (Sys.opaque_identity (tree 4));
    leak i;
    window ();
    Hashtbl.replace table (i mod 1000) i; (* table *)
    if i mod 50 = 0 then direct i;
    if i mod 1000 = 0 then outside ();
    if i = rounds / 2 && Array.length Sys.argv = 2 then Gc.compact ()
  done

(* Samples go to the nearest line of this file. *)
let profile sampling_rate =
  let made = Array.make 100 0 and live = Array.make 100 0 in
  let line slot =
    match Printexc.Slot.location slot with
    | Some at when at.filename = "sites.ml" -> Some at.line_number
    | _ -> None
  in
  let note (sample : Gc.Memprof.allocation) =
    let slots = Option.value (Printexc.backtrace_slots sample.callstack) ~default:[||] in
    match Array.find_map line slots with
    | Some line when sample.source = Normal ->
        made.(line) <- made.(line) + sample.n_samples;
        live.(line) <- live.(line) + sample.n_samples;
        Some (line, sample.n_samples)
    | _ -> None
  in
  let drop (line, samples) = live.(line) <- live.(line) - samples in
  ignore
    (Gc.Memprof.start ~sampling_rate ~callstack_size:8
       { alloc_minor = note; alloc_major = note; promote = Option.some; dealloc_minor = drop;
         dealloc_major = drop });
  work ();
  Gc.full_major ();
  Gc.full_major ();
  Gc.Memprof.stop ();
  Array.iteri (fun line n -> if n > 0 then Printf.printf "made %d %d\n" line n) made;
  Array.iteri (fun line n -> if n > 0 then Printf.printf "live %d %d\n" line n) live

let () = if Array.length Sys.argv > 2 then profile (float_of_string Sys.argv.(2)) else work ()
