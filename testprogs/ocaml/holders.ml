(* Holds one string in each way that there is. Each string is its own name. *)
open Probe

let[@inline never] text name = follow name (Bytes.of_string name)
let global = text "global"
let table = Hashtbl.create 7

module Inner = struct
  let cache = ref Bytes.empty
end

let counter =
  let captured = text "captured" in
  fun () -> Bytes.length captured

let suspended =
  let inside = text "lazy" in
  lazy (Bytes.length inside)

let key = text "key"
let finalised = ref number
let ephemerons = Array.init 4 (fun _ -> Obj.Ephemeron.create 2)
let weak = Weak.create 1

let[@inline never] link index keys name =
  List.iteri (fun i key -> Obj.Ephemeron.set_key ephemerons.(index) i (Obj.repr key)) keys;
  let data = text name in
  Obj.Ephemeron.set_data ephemerons.(index) (Obj.repr data);
  data

let[@inline never] hold () =
  Hashtbl.add table 1 (text "table");
  Inner.cache := text "inner";
  hold_in_c (text "c-root") (text "generational");
  Callback.register "known to C" (text "registered");
  let inside = text "finaliser" in
  Gc.finalise (fun _ -> print_bytes inside) finalised;
  let inside = text "last-finaliser" in
  Gc.finalise_last (fun () -> print_bytes inside) finalised

let[@inline never] hold_weakly () =
  Weak.set weak 0 (Some (text "weak"));
  ignore (link 1 [ link 0 [ key ] "ephemeron" ] "chained");
  ignore (link 2 [ text "dead-key" ] "dead-data");
  ignore (link 3 [ key; text "other-key" ] "half-dead")

let gate = Mutex.create ()
let is_waiting = ref false

let[@inline never] wait () =
  let held = text "thread" in
  is_waiting := true;
  Mutex.lock gate; (* thread *)
  ignore (Sys.opaque_identity held)

let[@inline never] stop () =
  report ();
  look_here ();
  Gc.full_major ();
  report ();
  look_here ()

let[@inline never] run () =
  let held = text "stack" in
  ignore (text "dropped");
  hold_weakly ();
  hold_while (fun () -> text "c-local") stop; (* stack *)
  ignore (Sys.opaque_identity held)

let () =
  hold ();
  Mutex.lock gate;
  let thread = Thread.create wait () in
  while not !is_waiting do Thread.yield () done;
  Gc.minor ();
  run ();
  Mutex.unlock gate;
  Thread.join thread
