(* What only OCaml 5 has: fibers and domains, which each make and hold a string. *)
open Probe

type _ Effect.t += Pause : unit Effect.t

let[@inline never] text name = follow name (Bytes.of_string name)
let paused : (unit, unit) Effect.Deep.continuation list ref = ref []

let handled body =
  let effc (type a) (which : a Effect.t) =
    match which with
    | Pause -> Some (fun (k : (a, unit) Effect.Deep.continuation) -> paused := k :: !paused)
    | _ -> None
  in
  Effect.Deep.try_with body () { effc }

let[@inline never] suspend () =
  let held = text "continuation" in (* continuation *)
  Effect.perform Pause; (* continuation held *)
  ignore (Sys.opaque_identity held)

let local = Domain.DLS.new_key (fun () -> Bytes.empty)
let gate = Mutex.create ()
let is_waiting = Atomic.make false

let[@inline never] wait () =
  let held = text "domain" in (* domain *)
  Domain.DLS.set local (text "local"); (* local *)
  Atomic.set is_waiting true;
  Mutex.protect gate ignore; (* domain held *)
  ignore (Sys.opaque_identity held)

let[@inline never] inner () =
  let held = text "fiber" in (* fiber *)
  report ();
  look_here ();
  Gc.minor ();
  report ();
  Gc.compact ();
  report ();
  Gc.full_major ();
  look_here (); (* fiber held *)
  let stat = Gc.stat () in
  Printf.printf "live %d %d\n" stat.live_words stat.live_blocks;
  ignore (Sys.opaque_identity held)

let[@inline never] outer () =
  let held = text "parent" in (* parent *)
  handled inner; (* parent held *)
  ignore (Sys.opaque_identity held)

let orphan = Domain.join (Domain.spawn (fun () -> Sys.opaque_identity (text "orphan"))) (* orphan *)

let () =
  Mutex.lock gate;
  let domain = Domain.spawn wait in
  while not (Atomic.get is_waiting) do Domain.cpu_relax () done;
  handled suspend;
  handled outer;
  Mutex.unlock gate;
  Domain.join domain
