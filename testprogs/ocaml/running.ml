(* Builds a list that only registers and frames hold, by each kind of call that there is. It has one
   cell of three fields for each turn so far. The minor heap fills up in the third turn. *)
open Probe

type cell = End | Cell of int * Obj.t * cell

let turns = ref 0
let[@inline never] curried a b c = Obj.repr (a, (b, c))

let[@inline never] rec build list =
  if !turns = 4 then list
  else
    let payload =
      match !turns with
      | 0 -> Obj.repr (Bytes.create 3)
      | 1 -> (Sys.opaque_identity curried) list 2 3
      | _ -> ( try raise_notrace Exit with Exit -> Obj.repr (Some (ref list)))
    in
    let longer = Cell (!turns, payload, list) in
    incr turns;
    build longer

let () =
  Gc.minor ();
  while Gc.get_minor_free () > 17 do ignore (Sys.opaque_identity (ref 0)) done;
  look_here ();
  let list = build End in
  look_here ();
  ignore (Sys.opaque_identity list)
