(* A stack whose frames share values with each other, and one with a global. *)
open Probe

let also : int array ref = ref [||]

let[@inline never] rec descend depth own shared joint =
  if depth = 0 then look_here ()
  else descend (depth - 1) own shared (Sys.opaque_identity (ref !joint));
  ignore (Sys.opaque_identity (own, shared, joint))

let[@inline never] start () =
  let own = Array.make 100_000 0 and shared = Array.make 400_000 0 in
  let joint = ref (Array.make 200_000 0) in
  also := shared;
  Printf.printf "reachable stack %d\n" (Obj.reachable_words (Obj.repr (own, joint)));
  Printf.printf "reachable shared %d\n" (Obj.reachable_words (Obj.repr shared));
  descend 5 own shared joint

let () = start ()
